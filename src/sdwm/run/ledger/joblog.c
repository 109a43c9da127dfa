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

#include "sdwm/client/common.h"
#include "sdwm/run/ledger/output.h"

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
        sdwm_die("cannot open %s: %m", path);
    if (log->is_regular && flock(log->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        sdwm_die("another run is writing %s; give each run its own joblog", path);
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
        sdwm_die("cannot read %s: %m", options->joblog);
    history_read(&log->history, old, options->joblog);
    fclose(old);
    log->resumes = options->resume || job_was_requeued();
    if (!log->resumes) {
        free(log->history.entries);
        log->history.entries = NULL;
        log->history.count = 0;
    }
}

bool joblog_skips(joblog_t *log, const job_text_t *job)
{
    if (job->number == 1) {
        spare_open(&log->spare, log->options, job->command);
        if (!log->options->joblog && !log->options->dry_run)
            spare_offer_earlier(&log->spare);
    }
    const history_entry_t *entry = history_find(&log->history, job->command, job->number);
    if (!entry || (!entry->succeeded && log->options->resume_failed))
        return false;
    log->skipped++;
    log->skipped_failures += !entry->succeeded;
    return true;
}

static void put(const joblog_t *log, const void *data, size_t size)
{
    output_write(log->fd, data, size, log->options->joblog);
}

static void move_aside(joblog_t *log)
{
    char aside[PATH_MAX], target[PATH_MAX];
    const char *path = log->options->joblog;
    struct stat link;
    if (lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && realpath(path, target))
        path = target;
    int fd = history_create_numbered(aside, path, "");
    if (fd < 0 || close(fd) != 0 || rename(path, aside) != 0)
        sdwm_die("cannot move the old %s aside: %m", path);
    sdwm_say("kept the old %s as %s; this run starts over, since it has no --resume", path, aside);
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
        sdwm_say("dropped the incomplete last line of %s", log->options->joblog);
        if (ftruncate(log->fd, log->history.sound_bytes) != 0)
            sdwm_die("cannot write %s: %m", log->options->joblog);
    }
}

void joblog_begin(joblog_t *log)
{
    if (log->fd < 0)
        return;
    off_t size = log->is_regular ? lseek(log->fd, 0, SEEK_END) : 0;
    if (log->resumes && !log->options->resume && size > 0)
        sdwm_say("the job was requeued, so it resumes from %s", log->options->joblog);
    if (!log->resumes && !log->options->appends && size > (off_t)sizeof JOBLOG_HEADER)
        move_aside(log);
    else
        mend(log, size);
    if (!log->history.has_header)
        put(log, JOBLOG_HEADER "\n", sizeof JOBLOG_HEADER);
}

void joblog_write(joblog_t *log, const job_t *job, uint64_t output_bytes)
{
    if (log->fd < 0 && !*log->spare.folder)
        return;
    char *line;
    const ending_t *ending = &job->ending;
    int size =
        asprintf(&line, "%" PRIu64 "\t%s\t%.3f\t%10.3f\t0\t%" PRIu64 "\t%d\t%d\t%s%s\n", job->text.number,
                 job->host, ending->started_s, ending->run_s, output_bytes, ending->exit_status,
                 ending->signal, job->text.command, log->history.has_crlf ? "\r" : "");
    sdwm_need(size < 0 ? NULL : line);
    for (int i = 0; i < size - 1; i++)
        line[i] = line[i] == '\n' ? '\0' : line[i];
    if (log->fd >= 0)
        put(log, line, size);
    else
        spare_write(&log->spare, line, size);
    free(line);
}

void joblog_close(joblog_t *log)
{
    int fd = log->fd;
    log->fd = -1;
    if (fd > STDERR_FILENO && close(fd) != 0)
        sdwm_die("cannot write %s: %m", log->options->joblog);
    history_free(&log->history);
    spare_close(&log->spare, !log->is_unfinished);
}

static void say_how(joblog_t *log, const char *purpose, const char *option, bool is_given)
{
    const char *spare = spare_keep(&log->spare);
    if (log->is_regular)
        sdwm_say("%s, run the same command %s%s; %s records what is done", purpose,
                 is_given ? "again" : "with ", is_given ? "" : option, log->options->joblog);
    else if (spare)
        sdwm_say("%s, run the same command with --joblog %s %s", purpose, spare, option);
}

void joblog_say_how_to_resume(joblog_t *log)
{
    log->is_unfinished = true;
    say_how(log, "to do the rest", "--resume", log->options->resume);
}

void joblog_say_how_to_retry(joblog_t *log)
{
    say_how(log, "to try the failed commands again", "--resume-failed", log->options->resume_failed);
}
