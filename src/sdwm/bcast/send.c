// SPDX-License-Identifier: GPL-2.0-or-later
// Offers the file to the nodes, gives the brokers what they pull, and says which nodes have no copy.
#include <endian.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "sdwm/bcast/bcast.h"
#include "sdwm/run/farm/launch.h"
#include "sdwm/run/farm/line.h"
#include "sdwm/run/run.h"

#define MIB 1048576.0
static const double SHOW_S = 0.2;
// For srun to end. It would wait for a lost node until Slurm gives that up.
static const double SRUN_S = 10, SRUN_WITH_LOST_NODE_S = 1;

typedef struct {
    char *name, *failure;
    bcast_mail_t state; // BCAST_OFFER until it answers
} node_t;

static struct {
    bcast_offer_t offer;
    const char *path;
    int file, bell;
    XXH3_state_t hash;
    uint64_t hashed_bytes;
    node_t *nodes;
    uint32_t count, in_state[BCAST_FAILED + 1];
    bool is_sending, has_lost_node, is_hung_up;
    double began_s, shown_s; // the second is 0 while no progress is on the screen
} copy;

static void show_progress(uint64_t bytes)
{
    double now_s = clock_now_s(), size = copy.offer.source.st_size;
    if (now_s < fmax(copy.shown_s, copy.began_s) + SHOW_S || !isatty(STDERR_FILENO))
        return;
    copy.shown_s = now_s;
    fprintf(stderr, "\rsdwm: %3.0f%%  %.0f of %.0f MiB to %u nodes, %.1f MiB/s\033[K",
            floor(100 * bytes / size), bytes / MIB, size / MIB, copy.in_state[BCAST_READY],
            bytes / MIB / (now_s - copy.began_s));
}

static void hide_progress(void)
{
    if (copy.shown_s)
        fputs("\r\033[K", stderr);
    copy.shown_s = 0;
}

static void set_state(node_t *node, bcast_mail_t state, const char *failure)
{
    if (node->state != BCAST_OFFER && node->state != BCAST_READY)
        return;
    copy.in_state[node->state]--;
    copy.in_state[node->state = state]++;
    node->failure = state == BCAST_FAILED ? run_need(strdup(failure)) : NULL;
}

static void take_roster(wire_reader_t *roster)
{
    copy.in_state[BCAST_OFFER] = copy.count = wire_get_u32(roster);
    copy.nodes = run_need(calloc(copy.count, sizeof *copy.nodes));
    for (uint32_t i = 0; i < copy.count; i++) {
        copy.nodes[i].name = run_need(strdup(wire_get_string(roster)));
        wire_get_u32(roster);
        wire_get_double(roster);
        wire_get_u32(roster);
        wire_writer_t mail = {0};
        wire_put_u8(&mail, BCAST_OFFER);
        bcast_put_offer(&mail, &copy.offer);
        line_mail(i, 0, &mail);
    }
}

static void send_sum(void)
{
    struct stat now;
    if (fstat(copy.file, &now) != 0 || now.st_size != copy.offer.source.st_size ||
        !bcast_same_time(now.st_mtim, copy.offer.source.st_mtim))
        run_die("%s changed while it was being sent, so no node has a copy", copy.path);
    if (pread(copy.file, &(char){0}, 1, now.st_size) > 0)
        run_die("%s is longer than its size says; copy it to a plain file first", copy.path);
    XXH128_canonical_t sum;
    XXH128_canonicalFromHash(&sum, XXH3_128bits_digest(&copy.hash));
    for (uint32_t i = 0; i < copy.count; i++) {
        wire_writer_t mail = {0};
        wire_put_u8(&mail, BCAST_SUM);
        wire_put_raw(&mail, &sum, sizeof sum);
        line_mail(i, 0, &mail);
    }
}

// Pulls leave no gap, so each byte's first reading is in order.
static void send_piece(wire_reader_t *pull)
{
    uint64_t offset = wire_get_u64(pull), end = offset + wire_get_u32(pull);
    for (ssize_t size; offset < end; offset += size) {
        wire_writer_t packet = {0};
        size = MIN(end - offset, WIRE_PACKET_BYTES);
        wire_put_u64(&packet, offset);
        uint8_t *data = run_need(wire_append(&packet, size));
        ssize_t got = pread(copy.file, data, size, offset);
        if (got < 0)
            run_die("cannot read %s: %m", copy.path);
        if (got != size)
            run_die("%s is shorter than its size says, or was cut while it was being sent", copy.path);
        if (offset == copy.hashed_bytes) {
            XXH3_128bits_update(&copy.hash, data, size);
            copy.hashed_bytes += size;
        }
        line_send(WIRE_DATA, &packet);
    }
    show_progress(copy.hashed_bytes);
}

static void take_frame(wire_type_t type, wire_reader_t *body)
{
    if (type == WIRE_ROSTER) {
        take_roster(body);
    } else if (type == WIRE_PULL) {
        send_piece(body);
    } else if (type == WIRE_CAST_END && copy.in_state[BCAST_READY]) {
        send_sum();
    } else if (type == WIRE_MAIL || type == WIRE_LOST) {
        uint32_t id = wire_get_u32(body);
        copy.has_lost_node |= wire_get_u32(body) == UINT32_MAX;
        bcast_mail_t state = type == WIRE_MAIL ? wire_get_u8(body) : BCAST_FAILED;
        if (id < copy.count && state >= BCAST_READY && state <= BCAST_FAILED)
            set_state(&copy.nodes[id], state,
                      type == WIRE_MAIL ? wire_get_string(body) : "it was lost, or its task was killed");
    }
    copy.is_hung_up |= type == WIRE_BYE || type == WIRE_FAIL;
}

static void begin_if_due(void)
{
    if (copy.is_sending || copy.in_state[BCAST_OFFER] || !copy.in_state[BCAST_READY])
        return;
    copy.is_sending = true;
    copy.began_s = clock_now_s();
    wire_writer_t body = {0};
    wire_put_u64(&body, copy.offer.source.st_size);
    line_send(WIRE_CAST, &body);
    if (copy.offer.source.st_size == 0)
        send_sum();
}

// Returns when every node has its verdict, or none can come.
static void serve(void)
{
    while (!copy.is_hung_up && line_fd() >= 0 &&
           (!copy.nodes || copy.in_state[BCAST_OFFER] || copy.in_state[BCAST_READY])) {
        struct pollfd watched[] = {{line_fd(), POLLIN, 0}, {copy.bell, POLLIN, 0}};
        if (launch_signal())
            run_die("it was interrupted; a node has the whole file or none");
        bool has_ended = launch_has_ended();
        if (poll(watched, 2, has_ended ? 0 : -1) == 0)
            return;
        if (watched[0].revents)
            line_fill();
        wire_reader_t body;
        for (wire_type_t type; (type = line_next(&body));)
            take_frame(type, &body);
        begin_if_due();
    }
}

static void dismiss_nodes(void)
{
    hide_progress();
    wire_writer_t body = {0};
    wire_put_string(&body, "");
    wire_put_u8(&body, true);
    if (copy.nodes)
        line_send(WIRE_STOP, &body);
    wire_writer_free(&body);
    launch_await(copy.has_lost_node || !copy.nodes ? SRUN_WITH_LOST_NODE_S : SRUN_S);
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
            run_say("%s: %s", wire_hostlist_finish(&names), failure);
        free(failure);
    }
}

int bcast_send(const bcast_options_t *options)
{
    copy.path = options->source;
    copy.offer =
        (bcast_offer_t){options->destination, options->force, options->preserve, options->follows, {0}};
    if ((copy.file = open(copy.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0 ||
        fstat(copy.file, &copy.offer.source) != 0)
        run_die("cannot read %s: %m", copy.path);
    if (!S_ISREG(copy.offer.source.st_mode))
        run_die("%s is not a plain file; to send a folder, pack it with tar first", copy.path);
    XXH3_128bits_reset(&copy.hash);
    const char *name = line_listen();
    run_on_death(give_up);
    // Without DWM's plugin the first step's tasks end at once, and the second's start their own brokers.
    for (int with_pmix = 0; with_pmix <= 1 && !copy.nodes && !copy.is_hung_up && !launch_has_failed();
         with_pmix++) {
        bcast_start_step(&options->job, name, with_pmix);
        copy.bell = launch_watch_signals();
        serve();
    }
    if (!copy.nodes)
        run_die("the step that was to copy %s could not start", copy.path);
    for (uint32_t i = 0; i < copy.count; i++)
        set_state(&copy.nodes[i], BCAST_FAILED, "the step ended before the copy was known to be whole");
    dismiss_nodes();
    name_failures();
    if (copy.in_state[BCAST_FAILED])
        run_say("%u of %u nodes did not get %s", copy.in_state[BCAST_FAILED], copy.count,
                options->destination);
    return copy.in_state[BCAST_FAILED] ? EXIT_FAILURE : EXIT_SUCCESS;
}
