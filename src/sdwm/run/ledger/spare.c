// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/spare.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/client/common.h"
#include "sdwm/run/ledger/history.h"

enum {
    DAY_S = 86400,
    KEPT_S = 30 * DAY_S,
};

static void name_folder(char folder[PATH_MAX])
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    const struct passwd *user = home && *home ? NULL : getpwuid(getuid());
    if (state && *state == '/')
        snprintf(folder, PATH_MAX, "%s/dwm", state);
    else
        snprintf(folder, PATH_MAX, "%s/.local/state/dwm", user ? user->pw_dir : home ? home : "");
}

// The tasks of an array differ, though their commands may read the same.
static uint64_t digest_of_list(const options_t *options, const char *first_command)
{
    wire_writer_t list = {0};
    char *folder = get_current_dir_name();
    const char *task = getenv("SLURM_ARRAY_TASK_ID");
    wire_put_string(&list, folder ? folder : "");
    wire_put_string(&list, task ? task : "");
    wire_put_string(&list, first_command);
    for (const source_t *source = options->sources; source < options->sources + options->source_count;
         source++) {
        wire_put_string(&list, source->path ? source->path : "");
        for (size_t i = 0; i < source->count; i++)
            wire_put_string(&list, source->words[i]);
    }
    const char *text = sdwm_text(&list);
    uint64_t digest = history_digest(text, list.size);
    wire_writer_free(&list);
    free(folder);
    return digest;
}

void spare_open(spare_t *spare, const options_t *options, const char *first_command)
{
    if (!getenv("SLURM_JOB_ID"))
        return;
    name_folder(spare->folder);
    snprintf(spare->mark, sizeof spare->mark, "%s/list-%016" PRIx64, spare->folder,
             digest_of_list(options, first_command));
}

static bool is_being_written(int fd)
{
    return flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void spare_offer_earlier(const spare_t *spare)
{
    char name[NAME_MAX + 1] = "";
    int fd = open(spare->mark, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    if (!is_being_written(fd) && readlink(spare->mark, name, NAME_MAX) > 0)
        sdwm_say("an earlier run of this list was cut short; this one starts over, but with --joblog %s/%s "
                 "--resume it would skip what is done",
                 spare->folder, name);
    close(fd);
}

static bool make_folders(char *path)
{
    char *slash = strrchr(path, '/');
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT || !slash || slash == path)
        return false;
    *slash = '\0';
    bool has_parent = make_folders(path);
    *slash = '/';
    return has_parent && (mkdir(path, 0700) == 0 || errno == EEXIST);
}

static bool is_older_than(int folder, const char *name, time_t age_s)
{
    struct stat file;
    return fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) != 0 || time(NULL) - file.st_mtime > age_s;
}

static void remove_if_old(int folder, const char *name)
{
    if ((fnmatch("sdwm-*.joblog", name, 0) != 0 && fnmatch("list-*", name, 0) != 0) ||
        !is_older_than(folder, name, KEPT_S))
        return;
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || !is_being_written(fd))
        unlinkat(folder, name, 0);
    if (fd >= 0)
        close(fd);
}

// At most once a day, or each task of a large array would look at every file.
static void clear_old(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    int stamp = is_older_than(dirfd(folder), "cleared", DAY_S)
                    ? openat(dirfd(folder), "cleared", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                    : -1;
    if (stamp >= 0) {
        close(stamp);
        for (const struct dirent *entry; (entry = readdir(folder));)
            remove_if_old(dirfd(folder), entry->d_name);
    }
    closedir(folder);
}

// Returns false, with errno, on failure.
static bool create(spare_t *spare)
{
    char stem[PATH_MAX];
    if (!make_folders(spare->folder))
        return false;
    clear_old(spare->folder);
    snprintf(stem, sizeof stem, "%s/sdwm-%u", spare->folder, launcher_number("SLURM_JOB_ID"));
    int fd = history_create_numbered(spare->path, stem, ".joblog");
    if (fd < 0 || !(spare->file = fdopen(fd, "w")))
        return false;
    flock(fd, LOCK_EX | LOCK_NB);
    unlink(spare->mark);
    if (symlink(basename(spare->path), spare->mark) != 0 && errno != EEXIST)
        *spare->mark = '\0';
    return fputs(JOBLOG_HEADER "\n", spare->file) >= 0;
}

// Written as the run goes, since Slurm kills what is left of a job as soon as its batch shell has died.
void spare_write(spare_t *spare, const char *line, size_t size)
{
    if (!*spare->folder || spare->error)
        return;
    if ((!spare->file && !create(spare)) || fwrite(line, 1, size, spare->file) != size ||
        fflush(spare->file) != 0)
        spare->error = errno;
}

static bool is_in_place(const spare_t *spare)
{
    struct stat written, named;
    return fstat(fileno(spare->file), &written) == 0 && stat(spare->path, &named) == 0 &&
           written.st_dev == named.st_dev && written.st_ino == named.st_ino;
}

const char *spare_keep(spare_t *spare)
{
    spare->stays = true;
    if (spare->error)
        sdwm_say("cannot save a log of what is done in %s: %s", spare->folder, strerror(spare->error));
    else if (spare->file && !is_in_place(spare))
        sdwm_say("%s, the log of what is done, was moved or removed during the run", spare->path);
    else if (spare->file)
        return spare->path;
    return NULL;
}

void spare_close(spare_t *spare, bool is_finished)
{
    if (is_finished && *spare->mark)
        unlink(spare->mark);
    if (!spare->file)
        return;
    bool goes = !spare->stays && is_in_place(spare);
    fclose(spare->file);
    spare->file = NULL;
    if (goes)
        unlink(spare->path);
}
