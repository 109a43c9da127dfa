// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/live.h"

#include <inttypes.h>

#include "sdwm/client/common.h"
#include "sdwm/run/ledger/output.h"

typedef struct {
    spool_t *spool;
    const job_t *job;
    printed_t *printed;
    const options_t *options;
    int stream;
} flow_t;

// A progress meter ends its lines with a CR. One at the very end may yet be the first half of a CRLF.
static size_t count_whole_bytes(const char *data, size_t size)
{
    size_t whole = size;
    while (whole > 0 && data[whole - 1] != '\n' && (data[whole - 1] != '\r' || whole == size))
        whole--;
    return whole;
}

static bool ends_in_cr(spool_t *spool, const wire_writer_t *extents)
{
    if (extents->size == 0)
        return false;
    const extent_t *last = (const extent_t *)(extents->data + extents->size) - 1;
    char byte;
    spool_read(spool, (extent_t){last->offset + last->size - 1, 1}, &byte);
    return byte == '\r';
}

static bool pass_on(const char *data, size_t size, void *argument)
{
    const flow_t *flow = argument;
    wire_writer_t *kept = &flow->printed->extents[flow->stream];
    size_t whole = flow->options->grouping == GROUP_NOTHING ? size : count_whole_bytes(data, size);
    if (whole > 0 || (size > 0 && ends_in_cr(flow->spool, kept))) {
        sink_t sink = output_sink(flow->job, flow->options, flow->stream);
        spool_replay(flow->spool, kept, output_pour, &sink);
        output_pour(data, whole, &sink);
        spool_drop_all(flow->spool, kept);
        if (flow->stream == STREAM_OUT)
            flow->printed->shown_bytes += sink.poured_bytes;
    }
    spool_append(flow->spool, kept, data + whole, size - whole);
    return true;
}

void live_begin(spool_t *spool, job_t *job, printed_t *printed, const options_t *options)
{
    if (printed->is_shown)
        return;
    if (job->was_shown)
        sdwm_say("command %" PRIu64 " has started again, so its output may repeat", job->text.number);
    job->was_shown = printed->is_shown = true;
    sink_t sink = output_sink(job, options, STREAM_OUT);
    output_announce(job, options, &sink);
    printed->shown_bytes = sink.poured_bytes;
    for (int stream = 0; stream < STREAMS; stream++) {
        wire_writer_t earlier = printed->extents[stream];
        printed->extents[stream] = (wire_writer_t){0};
        spool_replay(spool, &earlier, pass_on, &(flow_t){spool, job, printed, options, stream});
        spool_drop_all(spool, &earlier);
    }
}

void live_add(spool_t *spool, job_t *job, printed_t *printed, const options_t *options, int stream,
              bytes_t data)
{
    live_begin(spool, job, printed, options);
    pass_on(data.data, data.size, &(flow_t){spool, job, printed, options, stream});
}
