// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/gauge.h"

#include <math.h>

#include "broker/dial.h"
#include "common/clock.h"

enum {
    FRAME_BYTES = 16 << 10,
    MOST_FRAMES = 256,
};

static const double FLOW_S = 0.03, PATIENCE_S = 1;

typedef struct {
    gauge_done_t *done;
    void *owner;
    uint32_t round, frames;
    link_t *link;
    struct event *timer;
    double came_s[MOST_FRAMES];
} gauge_t;

typedef struct {
    link_t *link;
    uint32_t frames;
} flow_t;

// Buffers and token buckets let the first bytes through at any rate, so only the second half counts.
static double rate_of(const gauge_t *gauge)
{
    if (gauge->frames == 0)
        return 0;
    double half_s = (clock_now_s() - gauge->came_s[0]) / 2;
    uint32_t late = 0;
    for (uint32_t i = 0; i < gauge->frames; i++)
        late += gauge->came_s[i] > gauge->came_s[0] + half_s;
    return fmax(late, 1) * FRAME_BYTES / half_s;
}

static void finish(int fd, short what, void *owner)
{
    gauge_t *gauge = owner;
    link_close(gauge->link);
    gauge->done(gauge->owner, gauge->round, rate_of(gauge));
    event_free(gauge->timer);
    free(gauge);
}

static bool on_frame(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    gauge_t *gauge = owner;
    if (type != WIRE_GAUGE)
        return type == WIRE_TREE;
    if (gauge->frames == 0)
        broker_after(gauge->timer, FLOW_S);
    gauge->came_s[gauge->frames++] = clock_now_s();
    if (gauge->frames == MOST_FRAMES)
        finish(-1, 0, gauge);
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    gauge_t *gauge = owner;
    gauge->link = NULL;
    gauge->frames = 0;
    finish(-1, 0, gauge);
}

static void on_dialled(void *owner, link_t *link, const char *error)
{
    static const link_handler_t handler = {4 * (size_t)FRAME_BYTES, on_frame, on_close, NULL};
    gauge_t *gauge = owner;
    gauge->link = link;
    broker_after(gauge->timer, link ? PATIENCE_S : 0);
    if (link)
        link_hand_over(link, &handler, gauge);
    link_send_raw(link, WIRE_GAUGE, NULL, 0);
}

void gauge_measure(struct event_base *base, const step_t *step, const char *endpoint, uint32_t round,
                   gauge_done_t *done, void *owner)
{
    gauge_t *gauge = broker_need(malloc(sizeof *gauge));
    *gauge = (gauge_t){.done = done, .owner = owner, .round = round};
    gauge->timer = broker_need(evtimer_new(base, finish, gauge));
    dial_within(base, endpoint, step, (dial_limit_t){.seconds = PATIENCE_S}, on_dialled, gauge);
}

static void pour(void *owner)
{
    static const char ZEROS[FRAME_BYTES];
    for (flow_t *flow = owner;
         flow->frames < MOST_FRAMES && link_backlog_bytes(flow->link) < 8 * sizeof ZEROS; flow->frames++)
        link_send_raw(flow->link, WIRE_GAUGE, ZEROS, sizeof ZEROS);
}

static bool on_reply(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    return false;
}

static void on_flow_close(void *flow, link_t *link, const char *why)
{
    free(flow);
}

void gauge_serve(link_t *link)
{
    static const link_handler_t handler = {0, on_reply, on_flow_close, pour};
    flow_t *flow = broker_need(malloc(sizeof *flow));
    *flow = (flow_t){.link = link};
    link_hand_over(link, &handler, flow);
    pour(flow);
}
