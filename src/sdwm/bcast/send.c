// SPDX-License-Identifier: GPL-2.0-or-later
// Offers the file to the nodes, gives the brokers what they pull, and says which nodes have no copy.
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "overlay/route.h"
#include "sdwm/bcast/bcast.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"
#include "sdwm/client/rendezvous.h"
#include "sdwm/client/subprocess.h"
#include "services/bcast/messages.h"
#include "wire/protocol.h"

#define MIB 1048576.0
static const double SHOW_S = 0.2;
// For srun to end. It would wait for a lost node until Slurm gives that up.
static const double SRUN_S = 10, SRUN_WITH_LOST_NODE_S = 1;

typedef struct {
    char *name, *failure;
    copy_state_t state;
} node_t;

static struct {
    copy_offer_t offer;
    const char *path;
    int file;
    XXH3_state_t hash;
    uint64_t hashed_bytes;
    node_t *nodes;
    uint32_t count, in_state[COPY_FAILED + 1];
    bool is_sending, has_lost_node;
    double began_s, shown_s; // the second is 0 while no progress is on the screen
} copy;

static void show_progress(uint64_t bytes)
{
    double now_s = clock_now_s(), size = copy.offer.size;
    if (now_s < fmax(copy.shown_s, copy.began_s) + SHOW_S || !isatty(STDERR_FILENO))
        return;
    copy.shown_s = now_s;
    fprintf(stderr, "\rsdwm: %3.0f%%  %.0f of %.0f MiB to %u nodes, %.1f MiB/s\033[K",
            floor(100 * bytes / size), bytes / MIB, size / MIB, copy.in_state[COPY_READY],
            bytes / MIB / (now_s - copy.began_s));
}

static void hide_progress(void)
{
    if (copy.shown_s)
        fputs("\r\033[K", stderr);
    copy.shown_s = 0;
}

static void set_state(node_t *node, copy_state_t state, const char *failure)
{
    if (node->state != COPY_OFFERED && node->state != COPY_READY)
        return;
    copy.in_state[node->state]--;
    copy.in_state[node->state = state]++;
    node->failure = state == COPY_FAILED ? sdwm_need(strdup(failure)) : NULL;
}

static bool take_roster(const parcel_t *parcel)
{
    copy_roster_t roster;
    frame_t frame = parcel_frame(parcel);
    if (!message_get(&frame, &copy_roster_type, &roster))
        return false;
    wire_reader_t list = bytes_reader(roster.nodes);
    for (copy_node_t node; message_next(&list, &copy_node_type, &node); copy.count++) {
        copy.nodes = sdwm_need(reallocarray(copy.nodes, copy.count + 1, sizeof *copy.nodes));
        copy.nodes[copy.count] = (node_t){.name = sdwm_need(strdup(node.name))};
    }
    copy.in_state[COPY_OFFERED] = copy.count;
    return copy.count > 0 && !list.failed;
}

static void send_sum(void)
{
    struct stat now;
    if (fstat(copy.file, &now) != 0 || (uint64_t)now.st_size != copy.offer.size ||
        bcast_ns_of(now.st_mtim) != copy.offer.modified_ns)
        sdwm_die("%s changed while it was being sent, so no node has a copy", copy.path);
    if (pread(copy.file, &(char){0}, 1, now.st_size) > 0)
        sdwm_die("%s is longer than its size says; copy it to a plain file first", copy.path);
    XXH128_hash_t sum = XXH3_128bits_digest(&copy.hash);
    line_send(MSG(copy_sum, sum.low64, sum.high64));
}

// Pulls leave no gap, so each byte's first reading is in order.
static bool take_pull(void *unused, sender_t sender, const void *fields)
{
    static uint8_t packet[CAST_PACKET_BYTES];
    const cast_pull_t *pull = fields;
    for (uint64_t offset = pull->offset, end = offset + pull->size, size; offset < end; offset += size) {
        size = MIN(end - offset, sizeof packet);
        ssize_t got = pread(copy.file, packet, size, offset);
        if (got < 0)
            sdwm_die("cannot read %s: %m", copy.path);
        if ((uint64_t)got != size)
            sdwm_die("%s is shorter than its size says, or was cut while it was being sent", copy.path);
        if (offset == copy.hashed_bytes) {
            XXH3_128bits_update(&copy.hash, packet, size);
            copy.hashed_bytes += size;
        }
        line_send(MSG(cast_data, offset, {packet, size}));
    }
    show_progress(copy.hashed_bytes);
    return true;
}

static bool take_end(void *unused, sender_t sender, const void *end)
{
    if (copy.in_state[COPY_READY])
        send_sum();
    return true;
}

static bool take_verdict(void *unused, sender_t sender, const void *fields)
{
    const copy_verdict_t *verdict = fields;
    if (verdict->node >= copy.count || verdict->state < COPY_READY || verdict->state > COPY_LOST)
        return false;
    copy.has_lost_node |= verdict->state == COPY_LOST;
    set_state(&copy.nodes[verdict->node], MIN(verdict->state, COPY_FAILED), verdict->why);
    return true;
}

static bool take_note(void *unused, sender_t sender, const void *note)
{
    hide_progress();
    sdwm_say("%s", ((const client_note_t *)note)->text);
    return true;
}

static void begin_if_due(void)
{
    if (copy.is_sending || copy.in_state[COPY_OFFERED] || !copy.in_state[COPY_READY])
        return;
    copy.is_sending = true;
    copy.began_s = clock_now_s();
    if (copy.offer.size > 0)
        line_send(MSG(cast_begin, .size = copy.offer.size));
    else
        send_sum();
}

static void check_signals(void)
{
    if (interrupts_take())
        sdwm_die("the copy was interrupted; each node has either the whole file or none of it");
}

// Returns when every node has its verdict, or none can come.
static void serve(void)
{
    static const route_t routes[] = {{&cast_pull_type, take_pull},
                                     {&cast_end_type, take_end},
                                     {&copy_verdict_type, take_verdict},
                                     {&client_note_type, take_note},
                                     {0}};
    while (line_is_open() && (copy.in_state[COPY_OFFERED] || copy.in_state[COPY_READY])) {
        check_signals();
        line_wait(INFINITY, -1);
        for (parcel_t *parcel; (parcel = line_next()); parcel_drop(parcel)) {
            frame_t frame = parcel_frame(parcel);
            if (!route_deliver(route_find(routes, &frame), NULL, (sender_t){0}, &frame))
                sdwm_die("a broker sent an invalid message");
        }
        begin_if_due();
    }
}

static void dismiss_nodes(void)
{
    hide_progress();
    line_close();
    subprocess_await(copy.has_lost_node || !copy.nodes ? SRUN_WITH_LOST_NODE_S : SRUN_S);
}

// Without DWM's plugin the first step's tasks end at once, and the second's start their own brokers.
static bool start_step(void *job, const char *name, start_try_t last)
{
    static bool has_tried_pmix;
    if (last == START_FAILED || has_tried_pmix)
        return false;
    has_tried_pmix = last == START_WITHOUT_BROKERS;
    bcast_start_step(job, name, has_tried_pmix);
    return true;
}

static void give_up(void)
{
    dismiss_nodes();
    exit(EXIT_FAILURE);
}

// Nodes that failed alike share a line.
static void name_failures(void)
{
    for (node_t *node = copy.nodes, *end = node + copy.count; node < end; node++) {
        char *failure = node->failure;
        wire_hostlist_t names = {0};
        for (node_t *other = node; failure && other < end; other++) {
            if (!other->failure || strcmp(other->failure, failure) != 0)
                continue;
            wire_hostlist_add(&names, other->name);
            if (other != node)
                free(other->failure);
            other->failure = NULL;
        }
        if (failure)
            sdwm_say("%s: %s", wire_hostlist_finish(&names), failure);
        free(failure);
    }
}

int bcast_send(const bcast_options_t *options)
{
    copy.path = options->source;
    struct stat source;
    if ((copy.file = open(copy.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0 ||
        fstat(copy.file, &source) != 0)
        sdwm_die("cannot read %s: %m", copy.path);
    if (!S_ISREG(source.st_mode))
        sdwm_die("%s is not a plain file; to send a folder, pack it with tar first", copy.path);
    copy.offer = (copy_offer_t){options->destination,
                                options->force,
                                options->preserve,
                                options->follows,
                                source.st_ino,
                                source.st_size,
                                source.st_mode,
                                bcast_ns_of(source.st_atim),
                                bcast_ns_of(source.st_mtim),
                                bcast_ns_of(source.st_ctim)};
    XXH3_128bits_reset(&copy.hash);
    sdwm_on_death(give_up);
    bcast_job_t job = options->job;
    parcel_t *roster = rendezvous_call(
        &(rendezvous_t){.start = start_step, .owner = &job, .request = {&copy_offer_type, &copy.offer}});
    check_signals();
    if (*line_refusal())
        sdwm_say("%s", line_refusal());
    if (!roster || !take_roster(roster))
        sdwm_die("the step that was to copy %s could not start", copy.path);
    parcel_drop(roster);
    serve();
    for (uint32_t i = 0; i < copy.count; i++)
        set_state(&copy.nodes[i], COPY_FAILED, "the step ended before all nodes had confirmed their copies");
    dismiss_nodes();
    name_failures();
    if (copy.in_state[COPY_FAILED])
        sdwm_say("%u of %u nodes did not get %s", copy.in_state[COPY_FAILED], copy.count,
                 options->destination);
    return copy.in_state[COPY_FAILED] ? EXIT_FAILURE : EXIT_SUCCESS;
}
