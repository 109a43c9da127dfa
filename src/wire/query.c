// SPDX-License-Identifier: MIT
#include "wire/query.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_ANSWER_BYTES = 128 << 20
};

#define FAIL(answer, ...) (snprintf((answer)->error, sizeof(answer)->error, __VA_ARGS__), false)

static void set_timeout(int fd, int option, double timeout_s)
{
    struct timeval timeout = {(time_t)timeout_s, (suseconds_t)(fmod(timeout_s, 1) * 1e6)};
    setsockopt(fd, SOL_SOCKET, option, &timeout, sizeof timeout);
}

int wire_query_connect(const char *host, unsigned port, double connect_timeout_s, double answer_timeout_s,
                       const char **error)
{
    char service[8];
    struct addrinfo *found;
    snprintf(service, sizeof service, "%u", port);
    int fd = -1, status = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) {
        *error = gai_strerror(status);
        return -1;
    }
    for (const struct addrinfo *address = found; address && fd < 0; address = address->ai_next) {
        fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        set_timeout(fd, SO_SNDTIMEO, connect_timeout_s);
        set_timeout(fd, SO_RCVTIMEO, answer_timeout_s);
        if (fd >= 0 && connect(fd, address->ai_addr, address->ai_addrlen) != 0) {
            *error = strerror(errno == EINPROGRESS ? ETIMEDOUT : errno);
            close(fd);
            fd = -1;
        }
    }
    freeaddrinfo(found);
    return fd;
}

static bool send_question(int fd, const wire_auth_t *auth, const wire_question_t *question,
                          wire_answer_t *answer)
{
    // Another version's greeting may be shorter.
    uint8_t bytes[WIRE_QUERY_GREETING_BYTES - WIRE_QUERY_NONCE_BYTES], nonce[WIRE_QUERY_NONCE_BYTES];
    ssize_t size = recv(fd, bytes, sizeof bytes, MSG_WAITALL);
    wire_reader_t greeting = wire_reader(bytes, size == sizeof bytes ? size : 0);
    if (wire_get_u32(&greeting) != WIRE_QUERY_MAGIC)
        return FAIL(answer,
                    "another program is using DWM's port on the controller; set another Port= in dwm.conf");
    answer->reached = true;
    uint32_t version = wire_get_u32(&greeting);
    if (version != WIRE_QUERY_VERSION)
        return FAIL(answer, "select/dwm speaks protocol %u and sdwm speaks %d; install one version of DWM",
                    version, WIRE_QUERY_VERSION);
    if (recv(fd, nonce, sizeof nonce, MSG_WAITALL) != sizeof nonce)
        return FAIL(answer, "the controller did not answer; try again");

    const char *error;
    wire_writer_t body = {0};
    wire_put_raw(&body, nonce, sizeof nonce);
    wire_put_u8(&body, question->kind);
    wire_put_u32(&body, question->job);
    if (wire_query_is_sruns(question->kind)) {
        wire_put_string(&body, question->profile);
        wire_put_u32(&body, question->srun_pid);
    }
    char *credential = wire_auth_make(auth, WIRE_QUERY_PURPOSE, &body, &error);
    wire_writer_free(&body);
    if (!credential)
        return FAIL(answer, "%s failed: %s; check that %s runs on this host", wire_auth_name(auth), error,
                    auth->uses_tokens ? "slurmd or sackd" : "munged");
    if (wire_query_is_sruns(question->kind))
        send(fd, &(char){WIRE_QUERY_OPTIONAL}, 1, MSG_NOSIGNAL | MSG_MORE);
    send(fd, credential, strlen(credential) + 1, MSG_NOSIGNAL);
    free(credential);
    return true;
}

static bool receive_answer(int fd, wire_answer_t *answer)
{
    char part[65536];
    ssize_t size;
    while ((size = recv(fd, part, sizeof part, 0)) > 0) {
        wire_put_raw(&answer->bytes, part, size);
        if (answer->bytes.failed || answer->bytes.size > MAX_ANSWER_BYTES)
            return FAIL(answer, "the controller's answer %s",
                        answer->bytes.failed ? "does not fit in memory" : "is over 128 MiB");
    }
    answer->fields = wire_reader(answer->bytes.data, answer->bytes.size);
    const char *error = wire_get_string(&answer->fields);
    if (size != 0 || answer->fields.failed)
        return FAIL(answer, "the controller did not answer; try again");
    return !*error || FAIL(answer, "%s", error);
}

bool wire_query_ask(int fd, const wire_auth_t *auth, const wire_question_t *question, wire_answer_t *answer)
{
    bool answered = send_question(fd, auth, question, answer) && receive_answer(fd, answer);
    close(fd);
    return answered;
}
