// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/admin/ask.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "conf/conf.h"
#include "conf/site.h"

enum {
    CONNECT_TIMEOUT_S = 3,
    ANSWER_TIMEOUT_S = 10,
    REOPEN_WAIT_S = 2,
    RETRY_US = 100000,
};

#define FAIL(answer, ...) (snprintf((answer)->error, sizeof(answer)->error, __VA_ARGS__), false)

// From 23.11 a reconfigure starts a new slurmctld, and the port is closed for a moment after scontrol
// returns.
static int connect_to_controller(unsigned port, const char **error)
{
    for (double end_s = clock_now_s() + REOPEN_WAIT_S; clock_now_s() < end_s; usleep(RETRY_US)) {
        for (uint32_t i = 0; i < slurm_conf.control_cnt; i++) {
            int fd = wire_query_connect(slurm_conf.control_addr[i], port, CONNECT_TIMEOUT_S, ANSWER_TIMEOUT_S,
                                        error);
            if (fd >= 0)
                return fd;
        }
    }
    return -1;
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
    wire_auth_t auth = site_auth();
    return wire_query_ask(fd, &auth, &(wire_question_t){.kind = question, .job = job}, answer);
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
