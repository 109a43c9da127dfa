// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm bridge VERSION [NEEDS] -- PROGRAM [ARG...]
//
// The link between Python's dwm.Executor and the job's queue. It adds copies of one program as attached
// commands, and turns the queue's messages into records on its standard output, and records on its standard
// input into messages. It ends with that input, and the root then ends the commands.
//
// The other end is src/bindings/python/dwm/_bridge.py, which never waits for this one to read.
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"
#include "sdwm/client/needs.h"
#include "sdwm/queue/connection.h"
#include "sdwm/run/start/caller.h"
#include "sdwm/sdwm.h"

#define RECORDS_VERSION "1"

// In this machine's byte order. `size` bytes of data follow.
typedef struct {
    uint32_t kind, size;
    uint64_t id, figure;
} record_t;

enum {
    MOST_DATA_BYTES = 1 << 16
};

// From Python.
enum {
    RECORD_ADD,      // each gets a RECORD_ADDED, in order
    RECORD_INPUT,    // no data is the end of the command's input
    RECORD_WITHDRAW, // cancels it, unless it has started
};

// To Python.
enum {
    RECORD_OPENED, // `id` commands fit the job at once; each may have `figure` bytes of unread input
    RECORD_ADDED,
    RECORD_STARTED, // the data is its node
    RECORD_STDOUT,
    RECORD_STDERR,
    RECORD_READ,    // `figure` bytes of its input, in all
    RECORD_ENDED,   // the data says how
    RECORD_LOST,    // likewise, through no fault of the command's
    RECORD_CROWDED, // `figure` is whether other work waits for room
};

typedef struct {
    queue_add_t add;
    uint64_t taken_bytes; // that the root has not been told of
    size_t held_bytes;
    uint8_t held[2 * (sizeof(record_t) + MOST_DATA_BYTES)];
} bridge_t;

static void put(uint32_t kind, uint64_t id, uint64_t figure, bytes_t data)
{
    fwrite(&(record_t){kind, data.size, id, figure}, sizeof(record_t), 1, stdout);
    if (data.size > 0)
        fwrite(data.data, 1, data.size, stdout);
}

static bytes_t bytes_of_text(const char *text)
{
    return (bytes_t){text, strlen(text)};
}

static bool take_added(void *bridge, sender_t sender, const void *fields)
{
    const queue_added_t *added = fields;
    if (added->id == 0)
        sdwm_die("cannot start an interpreter: %s", added->refusal);
    put(RECORD_ADDED, added->id, 0, (bytes_t){0});
    return true;
}

static bool take_started(void *bridge, sender_t sender, const void *fields)
{
    const queue_started_t *started = fields;
    put(RECORD_STARTED, started->id, 0, bytes_of_text(started->node));
    return true;
}

static bool take_output(void *bridge, sender_t sender, const void *fields)
{
    const queue_output_t *output = fields;
    put(output->stream == 0 ? RECORD_STDOUT : RECORD_STDERR, output->id, 0, output->data);
    ((bridge_t *)bridge)->taken_bytes += queue_output_bytes(output);
    return true;
}

static bool take_read(void *bridge, sender_t sender, const void *fields)
{
    const queue_read_t *progress = fields;
    put(RECORD_READ, progress->id, progress->bytes, (bytes_t){0});
    return true;
}

static bool take_ended(void *bridge, sender_t sender, const void *fields)
{
    const queue_ended_t *ended = fields;
    put(ended->result == QUEUE_BROKEN ? RECORD_LOST : RECORD_ENDED, ended->id, 0,
        bytes_of_text(*ended->reason ? ended->reason : "exit status 0"));
    ((bridge_t *)bridge)->taken_bytes += queue_ended_bytes(ended);
    return true;
}

static bool take_crowded(void *bridge, sender_t sender, const void *fields)
{
    put(RECORD_CROWDED, 0, ((const queue_crowded_t *)fields)->is_crowded, (bytes_t){0});
    return true;
}

static void obey(const bridge_t *bridge, record_t record, bytes_t data)
{
    if (record.kind == RECORD_ADD)
        line_send((message_t){&queue_add_type, &bridge->add});
    else if (record.kind == RECORD_INPUT)
        line_send(MSG(queue_input, record.id, data));
    else if (record.kind == RECORD_WITHDRAW) // any signal cancels one that waits; this does nothing else
        line_send(MSG(queue_signal, record.id, SIGCONT));
    else
        sdwm_die("bridge: record %u is unknown", record.kind);
}

// Returns false at the input's end.
static bool read_records(bridge_t *bridge)
{
    ssize_t size =
        read(STDIN_FILENO, bridge->held + bridge->held_bytes, sizeof bridge->held - bridge->held_bytes);
    if (size <= 0)
        return size < 0 && errno == EINTR;
    const uint8_t *at = bridge->held, *end = at + bridge->held_bytes + size;
    for (record_t record; (size_t)(end - at) >= sizeof record; at += sizeof record + record.size) {
        memcpy(&record, at, sizeof record);
        if (record.size > MOST_DATA_BYTES)
            sdwm_die("bridge: a record of %u bytes is too long", record.size);
        if ((size_t)(end - at) < sizeof record + record.size)
            break;
        obey(bridge, record, (bytes_t){at + sizeof record, record.size});
    }
    bridge->held_bytes = end - at;
    memmove(bridge->held, at, bridge->held_bytes);
    return true;
}

static void relay(bridge_t *bridge)
{
    static const route_t routes[] = {{&queue_added_type, take_added},
                                     {&queue_started_type, take_started},
                                     {&queue_output_type, take_output},
                                     {&queue_read_type, take_read},
                                     {&queue_ended_type, take_ended},
                                     {&queue_crowded_type, take_crowded},
                                     {0}};
    while (!interrupts_take()) {
        bool is_open = connection_deliver(routes, bridge);
        if (fflush(stdout) != 0 || ferror(stdout))
            return;
        if (!is_open)
            connection_die("the pool's calls have not finished");
        if (bridge->taken_bytes > 0)
            line_send(MSG(queue_taken, bridge->taken_bytes));
        bridge->taken_bytes = 0;
        if (line_wait(INFINITY, STDIN_FILENO) && !read_records(bridge))
            return;
    }
}

// Returns false after a signal.
static bool open_queue(needs_t needs)
{
    parcel_t *answer = connection_call(CONNECTION_TO_RUN, needs, true);
    if (!answer)
        return false;
    frame_t frame = parcel_frame(answer);
    queue_opened_t opened;
    if (!message_get(&frame, &queue_opened_type, &opened))
        sdwm_die("cannot understand the root broker; all nodes need the same version of DWM");
    if (*opened.refusal)
        sdwm_die("cannot start an interpreter: %s", opened.refusal);
    put(RECORD_OPENED, opened.room, QUEUE_INPUT_BYTES, (bytes_t){0});
    parcel_drop(answer);
    return true;
}

// `words` gets the command.
static queue_add_t read_options(int argc, char **argv, wire_writer_t *words)
{
    static const struct option options[] = {NEEDS_LONG_OPTIONS, {0}};
    needs_t needs = {.cpus = 1};
    for (int option; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;)
        if (!needs_take_option(&needs, option, optarg))
            sdwm_abort();
    if (optind == argc)
        sdwm_die("bridge: the program is missing");
    for (int i = optind; i < argc; i++)
        wire_put_raw(words, argv[i], strlen(argv[i]) + 1);
    return (queue_add_t){
        .is_attached = true, .has_input = true, .is_argv = true, .needs = needs, .command = bytes_of(words)};
}

int sdwm_bridge(int argc, char **argv)
{
    static bridge_t bridge;
    static char output[MOST_DATA_BYTES];
    if (argc < 2 || strcmp(argv[1], RECORDS_VERSION) != 0)
        sdwm_die("bridge is only for the dwm.Executor that was installed with this sdwm");
    wire_writer_t words = {0};
    bridge.add = read_options(argc - 1, argv + 1, &words);
    setvbuf(stdout, output, _IOFBF, sizeof output);
    bytes_t caller = caller_describe();
    if (open_queue(bridge.add.needs)) {
        line_send(MSG(queue_caller, caller));
        relay(&bridge);
    }
    wire_writer_free(&words);
    if (interrupts_take())
        sdwm_die("%s has ended the pool", sdwm_signal_name(interrupts_take()));
    return 0;
}
