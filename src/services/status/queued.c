// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/status/queued.h"

#include "overlay/need.h"

struct queued {
    queue_t *queue;
    digest_t *digest;
    uint64_t counts[STATUS_RESULTS];
};

static void note_end(void *owner, const queue_ended_t *ended, const char *error_tail, uint64_t peak_bytes)
{
    queued_t *queued = owner;
    status_result_t result = ended->result == QUEUE_SUCCEEDED   ? STATUS_DONE
                             : ended->result == QUEUE_SKIPPED   ? STATUS_SKIPPED
                             : ended->result == QUEUE_CANCELLED ? STATUS_CANCELLED
                                                                : STATUS_FAILED;
    queued->counts[result]++;
    digest_add_end(queued->digest,
                   &(status_command_t){STATUS_QUEUE, ended->id, result, ended->node, ended->command,
                                       ended->run_s, peak_bytes, ended->exit_status, ended->signal,
                                       ended->reason, error_tail});
}

queued_t *queued_follow(queue_t *queue, digest_t *digest)
{
    queued_t *queued = NEW(queued_t, .queue = queue, .digest = digest);
    queue_follow(queue, note_end, queued);
    return queued;
}

static void list_running(void *list, const queue_running_t *command)
{
    message_put(list, MSG(status_command, STATUS_QUEUE, command->id, STATUS_RUNNING, command->node_name,
                          command->command, command->elapsed_s, .peak_bytes = command->peak_bytes));
}

void queued_list(const queued_t *queued, wire_writer_t *works, wire_writer_t *running)
{
    queue_counts_t counts = queue_counts(queued->queue);
    if (counts.waiting + counts.running + counts.done + counts.failed == 0)
        return;
    status_work_t work = {STATUS_QUEUE, .waiting = counts.waiting, .elapsed_s = counts.busy_s,
                          .left_s = counts.left_s};
    memcpy(work.counts, queued->counts, sizeof work.counts);
    work.counts[STATUS_RUNNING] = counts.running;
    work.rate = status_work_rate(&work);
    message_put(works, (message_t){&status_work_type, &work});
    queue_each_running(queued->queue, list_running, running);
}
