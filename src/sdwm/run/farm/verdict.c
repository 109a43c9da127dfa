// SPDX-License-Identifier: GPL-2.0-or-later
// A job's end is its last word, unless it has failed and the user has asked for retries.
#include "sdwm/run/farm/farm.h"
#include "sdwm/run/farm/summary.h"
#include "sdwm/run/ledger/output.h"

static bool suits(const farm_t *farm, const job_t *job, const node_t *node)
{
    return node->slots > 0 && node->standing == NODE_SOUND && !job_has_failed_on(job, node - farm->nodes);
}

bool verdict_allows(const farm_t *farm, const job_t *job, const node_t *node)
{
    if (suits(farm, job, node))
        return true;
    for (uint32_t i = 0; i < farm->node_count; i++)
        if (suits(farm, job, &farm->nodes[i]))
            return false;
    return node->standing == NODE_SOUND;
}

void verdict_settle(farm_t *farm, job_t *job, node_t *node)
{
    if (!job->ending.cut_by)
        summary_note(farm, job, node);
    ledger_settle(&farm->ledger, job);
    farm->starts_no_more |= farm->ledger.halt_status >= 0;
    job->is_settled = true;
    if (job->holders == 0)
        job_free(job);
}

void verdict_judge(farm_t *farm, job_t *job, node_t *node)
{
    bool has_failed = !job_succeeded(job) && !job->ending.cut_by;
    if (has_failed)
        job->failed_on[job->failures++ % JOB_REMEMBERED_NODES] = node - farm->nodes;
    if (!has_failed || job->failures >= farm->options->tries) {
        verdict_settle(farm, job, node);
        return;
    }
    farm_count_time(farm, node, &node->wasted, job->ending.run_s);
    output_discard(&farm->ledger.spool, &job->printed);
    STAILQ_INSERT_TAIL(&farm->retries, job, queued);
    farm->retries_have_news = true;
}
