// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/admin/ask.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "conf/conf.h"
#include "conf/site.h"
#include "wire/auth.h"

enum {
    CONNECT_TIMEOUT_S = 3,
    ANSWER_TIMEOUT_S = 10,
    MAX_ANSWER_BYTES = 128 << 20,
    REOPEN_WAIT_S = 2,
    RETRY_US = 100000,
};

#define FAIL(answer, ...) (snprintf((answer)->error, sizeof(answer)->error, __VA_ARGS__), false)

// Returns a socket, or -1 and a static `*error`.
static int connect_to(const char *host, unsigned port, const char **error)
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
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){CONNECT_TIMEOUT_S, 0},
                   sizeof(struct timeval));
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ANSWER_TIMEOUT_S, 0},
                   sizeof(struct timeval));
        if (fd >= 0 && connect(fd, address->ai_addr, address->ai_addrlen) != 0) {
            *error = strerror(errno == EINPROGRESS ? ETIMEDOUT : errno);
            close(fd);
            fd = -1;
        }
    }
    freeaddrinfo(found);
    return fd;
}

// From 23.11 a reconfigure starts a new slurmctld, and the port is closed for a moment after scontrol
// returns.
static int connect_to_controller(unsigned port, const char **error)
{
    for (double end_s = clock_now_s() + REOPEN_WAIT_S; clock_now_s() < end_s; usleep(RETRY_US)) {
        for (uint32_t i = 0; i < slurm_conf.control_cnt; i++) {
            int fd = connect_to(slurm_conf.control_addr[i], port, error);
            if (fd >= 0)
                return fd;
        }
    }
    return -1;
}

static bool send_question(int fd, wire_query_t question, uint32_t job, answer_t *answer)
{
    // Another version's greeting may be shorter.
    uint8_t bytes[WIRE_QUERY_GREETING_BYTES - WIRE_QUERY_NONCE_BYTES], nonce[WIRE_QUERY_NONCE_BYTES];
    ssize_t size = recv(fd, bytes, sizeof bytes, MSG_WAITALL);
    wire_reader_t greeting = wire_reader(bytes, size == sizeof bytes ? size : 0);
    if (wire_get_u32(&greeting) != WIRE_QUERY_MAGIC)
        return FAIL(answer,
                    "something other than select/dwm holds the controller's port; set Port= in dwm.conf");
    answer->reached = true;
    uint32_t version = wire_get_u32(&greeting);
    if (version != WIRE_QUERY_VERSION)
        return FAIL(answer, "select/dwm speaks protocol %u and sdwm speaks %d; install one version of DWM",
                    version, WIRE_QUERY_VERSION);
    if (recv(fd, nonce, sizeof nonce, MSG_WAITALL) != sizeof nonce)
        return FAIL(answer, "the controller did not answer; try again");

    wire_auth_t auth = site_auth();
    const char *error;
    wire_writer_t body = {0};
    wire_put_raw(&body, nonce, sizeof nonce);
    wire_put_u8(&body, question);
    wire_put_u32(&body, job);
    char *credential = wire_auth_make(&auth, WIRE_QUERY_PURPOSE, &body, &error);
    wire_writer_free(&body);
    if (!credential)
        return FAIL(answer, "%s failed: %s; check that %s runs on this host", wire_auth_name(&auth), error,
                    auth.uses_tokens ? "slurmd or sackd" : "munged");
    send(fd, credential, strlen(credential) + 1, MSG_NOSIGNAL);
    free(credential);
    return true;
}

static bool receive_answer(int fd, answer_t *answer)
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

static unsigned configured_port(void)
{
    static unsigned port;
    if (!port) {
        conf_t conf;
        conf_load(&conf, NULL);
        port = conf.port;
        conf_free(&conf);
    }
    return port;
}

bool ask(wire_query_t question, uint32_t job, answer_t *answer)
{
    unsigned port = configured_port();
    *answer = (answer_t){0};
    const char *error = "no socket";
    int fd = connect_to_controller(port, &error);
    if (fd < 0)
        return FAIL(answer, "cannot reach select/dwm at %s port %u: %s; slurmctld must run with that plugin",
                    slurm_conf.control_addr[0], port, error);
    bool answered = send_question(fd, question, job, answer) && receive_answer(fd, answer);
    close(fd);
    return answered;
}

void answer_free(answer_t *answer)
{
    wire_writer_free(&answer->bytes);
}

bool ask_nodes(cluster_view_t *view)
{
    *view = (cluster_view_t){0};
    return ask(WIRE_QUERY_NODES, 0, &view->answer) && cluster_view_read(view);
}

bool cluster_view_read(cluster_view_t *view)
{
    wire_reader_t *fields = &view->answer.fields;
    view->reference = wire_get_double(fields);
    size_t count = wire_get_u32(fields);
    view->nodes = count <= fields->left ? calloc(count + 1, sizeof *view->nodes) : NULL;
    for (; view->nodes && view->count < count; view->count++) {
        node_view_t *node = &view->nodes[view->count];
        node->name = wire_get_string(fields);
        node->age_s = wire_get_double(fields);
        node->status = wire_get_status(fields);
    }
    while (view->nodes && fields->left && !fields->failed) {
        size_t position = wire_get_u32(fields);
        wire_gpus_t *gpus = position < count && !view->nodes[position].gpus ? malloc(sizeof *gpus) : NULL;
        fields->failed |= !gpus;
        if (gpus)
            wire_get_gpus(fields, view->nodes[position].gpus = gpus);
    }
    return (view->nodes && !fields->failed) || FAIL(&view->answer, "the controller's answer was cut short");
}

void cluster_view_free(cluster_view_t *view)
{
    answer_free(&view->answer);
    for (size_t i = 0; i < view->count; i++)
        free(view->nodes[i].gpus);
    free(view->nodes);
}
