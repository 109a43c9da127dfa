// SPDX-License-Identifier: GPL-2.0-or-later
// The keeper of relay.h: starts srun, and feeds it the caller's bytes and a heartbeat.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "common/write.h"
#include "sdwm/client/common.h"
#include "sdwm/client/relay.h"

enum {
    PIECES_AT_ONCE = 256
};

// Returns false once the caller or srun has gone.
static bool pass_on(int srun)
{
    static uint8_t bytes[PIECES_AT_ONCE * UINT8_MAX], pieces[sizeof bytes + PIECES_AT_ONCE];
    ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
    if (size <= 0)
        return size < 0 && (errno == EAGAIN || errno == EINTR);
    uint8_t *end = pieces;
    for (ssize_t done = 0; done < size; done += UINT8_MAX) {
        uint8_t piece_bytes = MIN(size - done, UINT8_MAX);
        *end++ = piece_bytes;
        end = mempcpy(end, bytes + done, piece_bytes);
    }
    return wire_write_all(srun, pieces, end - pieces) == 0;
}

int relay_keep(const char *const *srun_words, unsigned beat_s)
{
    int feed[2];
    pid_t srun =
        pipe2(feed, O_CLOEXEC) == 0 ? jobs_spawn(srun_words, feed[0], STDOUT_FILENO, STDERR_FILENO) : -1;
    if (srun < 0)
        sdwm_die("cannot start srun: %m");
    close(feed[0]);
    // The second has news only when nobody reads it any more.
    struct pollfd ends[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = feed[1]}};
    for (bool is_open = true; is_open;) {
        int ready = poll(ends, 2, (int)beat_s * 1000);
        is_open = ready <= 0 ? wire_write_all(feed[1], "", 1) == 0 : !ends[1].revents && pass_on(feed[1]);
    }
    close(feed[1]);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    return TEMP_FAILURE_RETRY(waitpid(srun, NULL, 0)) == srun ? EXIT_SUCCESS : EXIT_FAILURE;
}
