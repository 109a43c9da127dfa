// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm tells a select plugin nothing when a waiting job is cancelled or held, or was only a --test-only. So
// this keeps the ids of the jobs that it has seen, and looks them up again at most once a second.
#include "queue.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "shape.h"

enum {
    MAX_WATCHED = 4096, // ids are given in turn, so they seldom share a place until the queue is this long
    MAX_QUEUES = 64,
    MAX_NAME = 128,
};

typedef struct {
    char partition[MAX_NAME];
    place_demand_t demand;
} queue_t;

typedef struct {
    uint32_t job_id; // 0 for none
    place_shape_t shape;
    queue_t *counted_in; // NULL until the job has been seen to wait for nodes
} watched_t;

static queue_t queues[MAX_QUEUES];
static size_t queue_count;
static watched_t watched[MAX_WATCHED];

// NULL if there are too many.
static queue_t *queue_of(const part_record_t *partition)
{
    for (queue_t *queue = queues; queue < queues + queue_count; queue++)
        if (!strncmp(queue->partition, partition->name, MAX_NAME - 1))
            return queue;
    if (queue_count == MAX_QUEUES)
        return NULL;
    snprintf(queues[queue_count].partition, MAX_NAME, "%s", partition->name);
    return &queues[queue_count++];
}

static void count(watched_t *entry, const job_record_t *job)
{
    if (entry->counted_in || !job->details || !job->part_ptr ||
        !(entry->counted_in = queue_of(job->part_ptr)))
        return;
    entry->shape = shape_of_parts(job);
    place_demand_enter(&entry->counted_in->demand, &entry->shape);
}

static void forget(watched_t *entry)
{
    if (entry->counted_in)
        place_demand_leave(&entry->counted_in->demand, &entry->shape);
    *entry = (watched_t){0};
}

// A job that is over a limit, or needs nodes that are down, can stay in the queue for weeks.
static bool waits_for_nodes(const job_record_t *job, time_t now)
{
    bool is_runnable = job->state_reason == WAIT_NO_REASON || job->state_reason == WAIT_PRIORITY ||
                       job->state_reason == WAIT_RESOURCES || job->state_reason == FAIL_DEFER;
    return is_runnable && job->priority && job->details && !job->details->dependency &&
           job->details->begin_time <= now;
}

static void review(time_t now)
{
    for (watched_t *entry = watched; entry < watched + MAX_WATCHED; entry++) {
        if (!entry->job_id)
            continue;
        const job_record_t *job = find_job_record(entry->job_id);
        if (job && IS_JOB_PENDING(job) && waits_for_nodes(job, now))
            count(entry, job);
        else
            forget(entry);
    }
}

void queue_notice(const job_record_t *job)
{
    static time_t reviewed;
    time_t now = time(NULL);
    if (now != reviewed)
        review(reviewed = now);
    watched_t *entry = &watched[job->job_id % MAX_WATCHED];
    if (!entry->job_id)
        entry->job_id = job->job_id;
}

void queue_start(const job_record_t *job)
{
    watched_t unwatched = {0}, *entry = &watched[job->job_id % MAX_WATCHED];
    if (entry->job_id != job->job_id)
        entry = &unwatched;
    count(entry, job);
    forget(entry);
}

static bool share_nodes(const part_record_t *a, const part_record_t *b)
{
    return a->node_bitmap && b->node_bitmap && bit_size(a->node_bitmap) == bit_size(b->node_bitmap) &&
           bit_overlap(a->node_bitmap, b->node_bitmap);
}

const place_demand_t *queue_demand(const part_record_t *partition)
{
    static place_demand_t sum;
    sum = (place_demand_t){0};
    for (queue_t *queue = queues; queue < queues + queue_count; queue++) {
        const part_record_t *other =
            strcmp(queue->partition, partition->name) ? find_part_record(queue->partition) : partition;
        if (other == partition || (other && share_nodes(partition, other)))
            place_demand_add(&sum, &queue->demand);
    }
    return &sum;
}
