// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/joblog.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/run/ledger/output.h"
#include "sdwm/run/run.h"

static bool job_was_requeued(void)
{
    const char *count = getenv("SLURM_RESTART_COUNT");
    return count && strtol(count, NULL, 10) > 0;
}

// Some file systems have no locks, and there the run goes on without.
static void open_locked(joblog_t *log, int flags)
{
    const char *path = log->options->joblog;
    log->fd = strcmp(path, "-") ? open(path, flags | O_APPEND | O_CLOEXEC, 0666) : STDOUT_FILENO;
    if (log->fd < 0)
        run_die("cannot open %s: %m", path);
    if (log->is_regular && flock(log->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        run_die("another run is writing %s; give each run its own log", path);
}

void joblog_open(joblog_t *log, const options_t *options)
{
    *log = (joblog_t){.options = options, .fd = -1};
    if (!options->joblog)
        return;
    struct stat file;
    bool exists = stat(options->joblog, &file) == 0;
    log->is_regular = strcmp(options->joblog, "-") != 0 && (!exists || S_ISREG(file.st_mode));
    if (!options->dry_run)
        open_locked(log, log->is_regular ? O_WRONLY | O_CREAT : O_WRONLY);
    if (!exists || !log->is_regular)
        return;
    FILE *old = fopen(options->joblog, "re");
    if (!old)
        run_die("cannot read %s: %m", options->joblog);
    history_read(&log->history, old, options->joblog);
    fclose(old);
    log->resumes = options->resume || job_was_requeued();
    // The earlier attempt's failures must count in this one's exit status, and its end may have caused some.
    log->redoes_failed = options->resume_failed || job_was_requeued();
    if (!log->resumes) {
        free(log->history.entries);
        log->history.entries = NULL;
        log->history.count = 0;
    }
}

bool joblog_skips(joblog_t *log, const job_text_t *job)
{
    const history_entry_t *entry = history_find(&log->history, job->command, job->number);
    if (!entry || (!entry->succeeded && log->redoes_failed))
        return false;
    log->skipped++;
    log->skipped_failures += !entry->succeeded;
    return true;
}

static void put(const joblog_t *log, const void *data, size_t size)
{
    output_write(log->fd, data, size, log->options->joblog);
}

// Creates STEM then a number and END, with the first number that is free. Returns its descriptor, or -1.
static int create_numbered(char path[PATH_MAX], const char *stem, const char *end)
{
    int fd = -1;
    errno = EEXIST;
    for (unsigned number = 1; fd < 0 && errno == EEXIST; number++) {
        snprintf(path, PATH_MAX, "%s.%u%s", stem, number, end);
        fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    return fd;
}

static void move_aside(joblog_t *log)
{
    char aside[PATH_MAX], target[PATH_MAX];
    const char *path = log->options->joblog;
    struct stat link;
    if (lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && realpath(path, target))
        path = target;
    int fd = create_numbered(aside, path, "");
    if (fd < 0 || close(fd) != 0 || rename(path, aside) != 0)
        run_die("cannot move the old %s aside: %m", path);
    run_say("kept the old %s as %s; with --resume the run would have gone on from it", path, aside);
    close(log->fd);
    open_locked(log, O_WRONLY | O_CREAT);
    log->history.has_header = log->history.has_crlf = false;
}

// An entry that is torn within its command stays, since it may be whole; if not, it matches no command.
static void mend(joblog_t *log, off_t size)
{
    if (log->history.missing_end) {
        put(log, log->history.missing_end, strlen(log->history.missing_end));
    } else if (size > log->history.sound_bytes) {
        run_say("dropped the torn last line of %s", log->options->joblog);
        if (ftruncate(log->fd, log->history.sound_bytes) != 0)
            run_die("cannot write %s: %m", log->options->joblog);
    }
}

void joblog_begin(joblog_t *log)
{
    if (log->fd < 0)
        return;
    off_t size = log->is_regular ? lseek(log->fd, 0, SEEK_END) : 0;
    if (log->resumes && !log->options->resume && size > 0)
        run_say("the job was requeued, so it resumes from %s", log->options->joblog);
    if (!log->resumes && !log->options->appends && size > (off_t)sizeof JOBLOG_HEADER)
        move_aside(log);
    else
        mend(log, size);
    if (!log->history.has_header)
        put(log, JOBLOG_HEADER "\n", sizeof JOBLOG_HEADER);
}

// Written as the run goes, since Slurm kills what is left of a job as soon as its batch shell has died.
// Nobody asked for this log, so its failure does not stop the run.
static void put_in_spare(joblog_t *log, const char *line, size_t size)
{
    if (log->spare.error)
        return;
    if (!log->spare.file) {
        char stem[64];
        snprintf(stem, sizeof stem, "sdwm-%u", launcher_number("SLURM_JOB_ID"));
        int fd = create_numbered(log->spare.path, stem, ".joblog");
        if (fd >= 0 && (log->spare.file = fdopen(fd, "w"))) {
            flock(fd, LOCK_EX | LOCK_NB);
            fputs(JOBLOG_HEADER "\n", log->spare.file);
        }
    }
    if (!log->spare.file || fwrite(line, 1, size, log->spare.file) != size || fflush(log->spare.file) != 0)
        log->spare.error = errno;
}

// It lies in the folder that the commands work in.
static bool spare_is_in_place(const joblog_t *log)
{
    struct stat written, named;
    return fstat(fileno(log->spare.file), &written) == 0 && stat(log->spare.path, &named) == 0 &&
           written.st_dev == named.st_dev && written.st_ino == named.st_ino;
}

static void close_spare(joblog_t *log)
{
    if (!log->spare.file)
        return;
    bool goes = !log->spare.stays && spare_is_in_place(log);
    fclose(log->spare.file);
    log->spare.file = NULL;
    if (goes)
        unlink(log->spare.path);
}

void joblog_write(joblog_t *log, const job_t *job, uint64_t output_bytes)
{
    if (log->fd < 0 && !getenv("SLURM_JOB_ID"))
        return;
    char *line;
    const ending_t *ending = &job->ending;
    int size =
        asprintf(&line, "%" PRIu64 "\t%s\t%.3f\t%10.3f\t0\t%" PRIu64 "\t%d\t%d\t%s%s\n", job->text.number,
                 job->host, ending->started_s, ending->run_s, output_bytes, ending->exit_status,
                 ending->signal, job->text.command, log->history.has_crlf ? "\r" : "");
    run_need(size < 0 ? NULL : line);
    for (int i = 0; i < size - 1; i++)
        line[i] = line[i] == '\n' ? '\0' : line[i];
    if (log->fd >= 0)
        put(log, line, size);
    else
        put_in_spare(log, line, size);
    free(line);
}

void joblog_close(joblog_t *log)
{
    int fd = log->fd;
    log->fd = -1;
    if (fd > STDERR_FILENO && close(fd) != 0)
        run_die("cannot write %s: %m", log->options->joblog);
    history_free(&log->history);
    close_spare(log);
}

void joblog_say_how_to_resume(joblog_t *log)
{
    log->spare.stays = true;
    if (log->is_regular)
        run_say("to do the rest, run the same command with --resume; %s has what is done",
                log->options->joblog);
    else if (log->spare.error)
        run_say("cannot save a log of what is done as %s: %s", log->spare.path, strerror(log->spare.error));
    else if (log->spare.file && !spare_is_in_place(log))
        run_say("%s, the log of what is done, was moved or removed during the run", log->spare.path);
    else if (log->spare.file)
        run_say("to do the rest, run the same command with --joblog %s --resume", log->spare.path);
}
