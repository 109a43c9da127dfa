// SPDX-License-Identifier: GPL-2.0-or-later
#include "answers.h"

#include <math.h>
#include <time.h>

#include "common/clock.h"
#include "compat.h"
#include "table.h"
#include "why.h"

// An answer is made under locks that the scheduler needs, and its cost grows with the cluster. So answers get
// this share of the time, after a burst.
static const double SHARE_OF_TIME = 0.02, BURST_S = 0.1;

// Unlike the wall clock, this stands still while the thread waits for a lock.
static double thread_time_s(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void write_nodes(uid_t user, wire_writer_t *answer)
{
    if (table_site().private_nodes && !validate_operator(user)) {
        wire_put_string(answer, "this cluster's PrivateData shows nodes only to its operators");
        return;
    }
    double now_s = clock_now_s();
    const table_t *table = table_lock();
    const table_node_t *end = table->nodes + table->count;
    uint32_t count = 0;
    double fastest = NAN;
    for (const table_node_t *node = table->nodes; node < end; node++) {
        count += node->name != NULL;
        fastest = node->name ? fmax(fastest, table_benchmark(node, WIRE_PROFILE_MIXED)) : fastest;
    }
    wire_put_string(answer, "");
    wire_put_double(answer, isnan(table->conf.reference_speed) ? fastest : table->conf.reference_speed);
    wire_put_u32(answer, count);
    for (const table_node_t *node = table->nodes; node < end; node++) {
        if (!node->name)
            continue;
        wire_status_t status = table_status(node, now_s);
        wire_put_string(answer, node->name);
        wire_put_double(answer, now_s - node->reported_s);
        wire_put_status(answer, &status);
    }
    uint32_t position = 0;
    for (const table_node_t *node = table->nodes; node < end; position += node++->name != NULL) {
        if (!node->gpus && node->stated_gpu_speed == 0)
            continue;
        wire_gpus_t gpus;
        table_gpus(node, now_s, &gpus);
        wire_put_u32(answer, position);
        wire_put_gpus(answer, &gpus);
    }
    table_unlock();
}

void answers_write(wire_query_t kind, uint32_t job, uid_t user, wire_writer_t *answer)
{
    static double paid_until_s;
    if (paid_until_s > clock_now_s() + BURST_S / SHARE_OF_TIME) {
        wire_put_string(answer, WIRE_QUERY_BUSY);
        return;
    }
    double start_s = thread_time_s();
    if (kind == WIRE_QUERY_NODES)
        write_nodes(user, answer);
    else if (kind == WIRE_QUERY_WHY)
        why_write(job, user, answer);
    else
        wire_put_string(answer, "select/dwm does not know that question; install one version of DWM");
    paid_until_s = fmax(paid_until_s, clock_now_s()) + (thread_time_s() - start_s) / SHARE_OF_TIME;
}
