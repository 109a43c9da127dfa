// SPDX-License-Identifier: GPL-2.0-or-later
// dwm-lift: lifts the agent's throttle when its standard input ends or falls silent. It is a program of its
// own so that whatever kills every dwm-agent leaves it.
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "share/groups.h"

enum {
    SILENCE_MS = 10000
};

int main(void)
{
    signal(SIGTERM, SIG_IGN);
    char signs[64];
    for (bool is_open = true; is_open;) {
        if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, SILENCE_MS) == 0)
            groups_lift("");
        is_open = read(STDIN_FILENO, signs, sizeof signs) > 0;
    }
    groups_lift("");
    return 0;
}
