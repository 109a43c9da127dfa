// SPDX-License-Identifier: MIT
#include "wire/watchdog.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/listen.h"

enum {
    ANSWER_BYTES = 512
};

static const char *name_at(char text[WATCHDOG_NAME_BYTES + 16], const char *name, int index)
{
    snprintf(text, WATCHDOG_NAME_BYTES + 16, "%s.%d", name, index);
    return text;
}

int watchdog_listen(const char *name)
{
    char text[WATCHDOG_NAME_BYTES + 16];
    int listener = -1;
    for (int index = 0; listener < 0 && index < WATCHDOG_NAMES; index++)
        listener = wire_listen_locally(name_at(text, name, index));
    return listener;
}

static int dial(const char *name, uid_t user, int32_t word)
{
    struct sockaddr_un address;
    struct ucred peer;
    socklen_t size = wire_local_address(name, &address), peer_size = sizeof peer;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    if (connect(fd, (struct sockaddr *)&address, size) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 && peer.uid == user &&
        send(fd, &word, sizeof word, MSG_NOSIGNAL) == sizeof word)
        return fd;
    close(fd);
    return -1;
}

// Returns false if the time is up before the watchdog hangs up.
static bool await_answer(int fd, double until_s, char answer[ANSWER_BYTES])
{
    struct pollfd end = {.fd = fd, .events = POLLRDHUP};
    int ready;
    do {
        double left_s = until_s - clock_now_s();
        ready = poll(&end, 1, left_s > 0 ? (int)(1000 * left_s) : 0);
    } while (ready < 0 && errno == EINTR);
    ssize_t size = recv(fd, answer, ANSWER_BYTES - 1, 0);
    answer[size > 0 ? size : 0] = '\0';
    return ready > 0;
}

void watchdog_call(const char *name, uid_t user, int32_t word, void (*take)(void *taker, const char *answer),
                   void *taker)
{
    char text[WATCHDOG_NAME_BYTES + 16], answer[ANSWER_BYTES];
    int links[WATCHDOG_NAMES];
    for (int index = 0; index < WATCHDOG_NAMES; index++)
        links[index] = dial(name_at(text, name, index), user, word);
    double until_s = clock_now_s() + WATCHDOG_PATIENCE_S;
    for (int index = 0; index < WATCHDOG_NAMES; index++) {
        if (links[index] < 0)
            continue;
        take(taker, await_answer(links[index], until_s, answer) ? answer : NULL);
        close(links[index]);
    }
}

static void note_loss(void *is_lost, const char *answer)
{
    if (!answer || *answer)
        *(bool *)is_lost = true;
}

bool watchdog_knows_of_loss(const char *name)
{
    bool is_lost = false;
    watchdog_call(name, getuid(), WATCHDOG_QUESTION, note_loss, &is_lost);
    return is_lost;
}
