// SPDX-License-Identifier: GPL-2.0-or-later
// What `sdwm exec`, `submit`, `wait`, `cancel` and Python's pool say to the job's queue, in the root.
//
// A client sends `queue_open` first, and may send more behind it without waiting. The root answers in order,
// once the workers have come. It may also send a `client_note` or a `refusal` at any time.
//
// An *attached* command belongs to the link that added it, which gets its output at once and gives its input.
// It is ended when that link closes. A *submitted* command reads nothing and outlives its client. Its output
// waits in the root, in a nameless file, for the first `queue_wait` that covers it.
#ifndef DWM_SERVICES_QUEUE_MESSAGES_H
#define DWM_SERVICES_QUEUE_MESSAGES_H

#include "common/message.h"
#include "common/needs.h"
#include "wire/ended.h"

enum {
    // A client may have sent so much more input than the command has read.
    QUEUE_INPUT_BYTES = 1 << 20,
    // The most in one command's text, and the most ids in one list.
    QUEUE_COMMAND_BYTES = 1 << 20,
    QUEUE_MOST_IDS = 1 << 20,
};

// Client to root.

typedef struct {
    // If the client is part of a command, the name that the worker has put in its environment; else "". That
    // command gives up its cores while this link waits, or has an attached command that has not ended.
    const char *within;
    const char *folder; // the client's own, for the report's file
    bool gives_way;     // it wants `queue_crowded`s
    needs_t needs;      // for the count in the answer
} queue_open_t;
MESSAGE(queue_open, 190, within, folder, gives_way, needs.cpus, needs.mem_mib, needs.gpu_parts, needs.time_s);

// For the commands that this link adds from now on. It must come before the first.
typedef struct {
    bytes_t caller; // one frame, as an executor takes it: the folder, the environment and the limits
} queue_caller_t;
MESSAGE(queue_caller, 191, caller);

// Each gets one `queue_added`.
typedef struct {
    bool is_attached;
    bool has_input; // for an attached one; otherwise it reads /dev/null
    bool is_argv;   // and not a text for the caller's shell
    needs_t needs;  // 0 CPUs count as 1
    // For a submitted one: files for its output, or "". They are opened on its node, from the caller's
    // folder. "%i" is its id, and "%%" a "%". With only the first, that file gets both streams.
    const char *output_file, *error_file;
    bytes_t after;   // ids, each as wire_put_u64 puts it. It runs once they all have succeeded.
    bytes_t command; // the text, or each argument, with a '\0' at the end of each
    // For an attached one: the inodes of the pipes that its client reads and writes, or 0.
    uint32_t input_pipe, output_pipe;
    bool joins_streams; // its standard error comes as standard output, so that the two keep their order
    bool is_mistake;    // it stands for a call of `sdwm submit` that was wrong, and is only to be counted
} queue_add_t;
MESSAGE(queue_add, 192, is_attached, has_input, is_argv, needs.cpus, needs.mem_mib, needs.gpu_parts,
        needs.time_s, output_file, error_file, after, command, input_pipe, output_pipe, joins_streams,
        is_mistake);

// For an attached command, from its `queue_started` on. No data is the end of its input.
typedef struct {
    uint64_t id;
    bytes_t data;
} queue_input_t;
MESSAGE(queue_input, 193, id, data);

// For an attached command. One that has not started is cancelled instead.
typedef struct {
    uint64_t id;
    uint8_t signal;
} queue_signal_t;
MESSAGE(queue_signal, 194, id, signal);

// The client has dealt with so many more bytes, as queue_output_bytes and queue_ended_bytes count them. The
// root sends only so much ahead. Send this before each wait for the root, unless it would be 0.
typedef struct {
    uint64_t bytes;
} queue_taken_t;
MESSAGE(queue_taken, 195, bytes);

// One wait or cancel at a time on a link. Without ids it waits for all submitted commands, also those that
// are yet to come; within a queued command, for those that this has submitted, and theirs.
//
// As each ends, the link gets its `queue_output`s together and then its `queue_ended`, unless an earlier wait
// has had them. A success without output is passed over. Last comes a `queue_waited`.
typedef struct {
    // The job's script has ended. All that has not ended is cancelled, and counts as `unfinished`. If
    // there is none, and no failure that an earlier wait has not told, all counts are 0.
    bool is_last;
    bytes_t ids;
} queue_wait_t;
MESSAGE(queue_wait, 196, is_last, ids);

// Ends these commands, whoever has added them. A `queue_waited` follows once none of them runs.
typedef struct {
    bytes_t ids;
} queue_cancel_t;
MESSAGE(queue_cancel, 197, ids);

// Root to client.

typedef struct {
    uint32_t room;       // how many commands with those needs the job's nodes hold at once
    const char *refusal; // why that is 0, or ""
} queue_opened_t;
MESSAGE(queue_opened, 198, room, refusal);

typedef struct {
    uint64_t id;         // from 1; or 0 if it is refused, which a wait counts as skipped
    const char *refusal; // such as "it needs 8 CPUs, and the largest node has 4"
} queue_added_t;
MESSAGE(queue_added, 199, id, refusal);

// Of an attached command, once. After a loss the command starts again, with the same input, only if it has
// neither read nor written anything. Otherwise it ends as QUEUE_BROKEN.
typedef struct {
    uint64_t id;
    const char *node;
} queue_started_t;
MESSAGE(queue_started, 203, id, node);

typedef struct {
    uint64_t id;
    uint8_t stream; // 0 for standard output, 1 for standard error
    bytes_t data;
} queue_output_t;
MESSAGE(queue_output, 204, id, stream, data);

// An attached command has read so much of its input, in all.
typedef struct {
    uint64_t id, bytes;
} queue_read_t;
MESSAGE(queue_read, 205, id, bytes);

MESSAGE(queue_ended, 206, id, result, exit_status, signal, run_s, node, reason, command);

// It counts all that the wait covers. One without ids leaves out what such a wait had counted before it
// began.
typedef struct {
    const char *refusal; // such as "there is no command 12"; then nothing was waited for, or cancelled
    uint64_t succeeded, failed, cancelled, skipped; // the second includes those that timed out
    uint64_t broken, unfinished;
    // The report of all the queue's work since the last report, which the client delivers as a run's does.
    // Only a wait for all that is not within a command gets one.
    bool is_printed;
    const char *pattern;
    const char *folder; // of the first client of that work
    bytes_t report;     // JSON, which follows that of the `queue_report_part`s; empty if there is none
} queue_waited_t;
MESSAGE(queue_waited, 207, refusal, succeeded, failed, cancelled, skipped, broken, unfinished, is_printed,
        pattern, folder, report);

typedef struct {
    bytes_t json;
} queue_report_part_t;
MESSAGE(queue_report_part, 212, json);

// Whether a run, or a command that is not this link's, waits for room. It comes at each change, and starts as
// false.
typedef struct {
    bool is_crowded;
} queue_crowded_t;
MESSAGE(queue_crowded, 246, is_crowded);

static inline size_t queue_output_bytes(const queue_output_t *output)
{
    return 64 + output->data.size;
}

static inline size_t queue_ended_bytes(const queue_ended_t *ended)
{
    return 512;
}

// As that of `sdwm run`.
static inline int queue_exit_status(const queue_waited_t *waited)
{
    uint64_t failures = waited->failed + waited->cancelled + waited->skipped;
    if (*waited->refusal || waited->broken || waited->unfinished)
        return 255;
    return failures > 100 ? 101 : (int)failures;
}

#endif
