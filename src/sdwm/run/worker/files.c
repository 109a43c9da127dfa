// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/client/common.h"

static bool fail(files_t *files, const char *action, const char *path)
{
    char node[WIRE_TEXT_BYTES];
    const char *cause = strerror(errno);
    snprintf(files->error, sizeof files->error, "cannot %s %s on %s: %s", action, path,
             launcher_node_name(node), cause);
    return false;
}

// Other commands may be making the same folders.
static bool make_folder(const char *folder)
{
    char *path = sdwm_need(strdup(folder));
    int error = 0;
    for (char *end = path; *end && !error;) {
        end = strchrnul(end + 1, '/');
        char next = *end;
        *end = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            error = errno;
        if (error && access(path, F_OK) == 0)
            error = 0;
        *end = next;
    }
    free(path);
    errno = error;
    return !error;
}

static bool enter(files_t *files, const char *folder)
{
    if (!*folder)
        return true;
    files->home = open(".", O_PATH | O_CLOEXEC);
    if (files->home >= 0 &&
        (chdir(folder) == 0 || (errno == ENOENT && make_folder(folder) && chdir(folder) == 0)))
        return true;
    return fail(files, "enter", folder);
}

// A FIFO that nobody reads is an error, and does not hold the worker up.
static bool open_output(files_t *files, int stream, const char *path)
{
    if (!*path)
        return true;
    int fd = files->outputs[stream] =
        open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    return (fd >= 0 && fcntl(fd, F_SETFL, O_APPEND) == 0) || fail(files, "write to", path);
}

bool files_open(files_t *files, const order_run_t *order, mode_t mask)
{
    files->home = files->outputs[STREAM_OUT] = files->outputs[STREAM_ERR] = -1;
    if (!*order->folder && !*order->output_file && !*order->error_file)
        return true;
    mode_t own = umask(mask);
    bool is_open =
        enter(files, order->folder) && open_output(files, STREAM_OUT, order->output_file) &&
        open_output(files, STREAM_ERR, *order->error_file ? order->error_file : order->output_file);
    umask(own);
    if (!is_open)
        files_close(files);
    return is_open;
}

void files_leave_folder(files_t *files)
{
    if (files->home < 0)
        return;
    if (fchdir(files->home) != 0)
        sdwm_die("cannot go back to the run's folder: %m");
    close(files->home);
    files->home = -1;
}

void files_close(files_t *files)
{
    for (int stream = 0; stream < STREAMS; stream++) {
        if (files->outputs[stream] >= 0)
            close(files->outputs[stream]);
        files->outputs[stream] = -1;
    }
}
