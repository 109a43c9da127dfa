// SPDX-License-Identifier: MIT
#include "wire/launch.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/spawn.h"
#include "common/write.h"

static bool write_settings(const launch_t *launch, int file)
{
    wire_writer_t frame = {0};
    message_put(&frame, (message_t){&launch_type, launch});
    int error = frame.failed                ? ENOMEM
                : frame.size > LAUNCH_BYTES ? E2BIG
                                            : wire_write_all(file, frame.data, frame.size);
    if (frame.data)
        explicit_bzero(frame.data, frame.size);
    wire_writer_free(&frame);
    errno = error;
    return !error;
}

// Such a broker forks, and its first process exits. A subreaper would get the second back.
static pid_t spawn_orphan(const spawn_t *spawn)
{
    int reaps = 0, status = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &reaps);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    pid_t first = spawn_program(spawn);
    int error = errno;
    // The program's own handler of SIGCHLD may be first.
    if (first > 0)
        TEMP_FAILURE_RETRY(waitpid(first, &status, 0));
    prctl(PR_SET_CHILD_SUBREAPER, reaps);
    errno = first < 0 ? error : ENOEXEC;
    return status ? -1 : first;
}

pid_t launch_broker(const char *program, launch_t *launch, char *const *environment, int listener,
                    int lifeline)
{
    launch->version = WIRE_VERSION;
    int settings = memfd_create("dwm-broker", MFD_CLOEXEC);
    if (settings < 0)
        return -1;
    bool by_plugin = launch->starter == LAUNCH_BY_PLUGIN, is_sruns = by_plugin && launch->is_root;
    // A launcher waits for the end of each of the program's streams, and signals the program's group.
    spawn_t spawn = {.program = program,
                     .words = (char *[]){"dwm-broker",
                                         launch->is_for_script ? "script"
                                         : launch->is_root     ? "root"
                                                               : "node",
                                         NULL},
                     .environment = environment,
                     .files = {settings, is_sruns ? SPAWN_SAME : SPAWN_NULL,
                               launch->is_root || launch->is_for_script ? SPAWN_SAME : SPAWN_NULL, listener,
                               lifeline, launch->subject.profiler ? launch->subject.profiler : SPAWN_NULL},
                     .has_own_session = !is_sruns,
                     .is_sibling = launch->first_pid != 0};
    pid_t pid = !write_settings(launch, settings) ? -1
                : by_plugin                       ? spawn_program(&spawn)
                                                  : spawn_orphan(&spawn);
    int error = errno;
    close(settings);
    errno = error;
    return pid;
}
