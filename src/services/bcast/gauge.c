// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/bcast/gauge.h"

#include <math.h>

#include "common/clock.h"
#include "overlay/dial.h"
#include "overlay/need.h"

enum {
    FRAME_BYTES = 16 << 10,
    MOST_FRAMES = 256,
};

static const double FLOW_S = 0.03, PATIENCE_S = 1;

typedef struct {
    gauge_done_f *done;
    void *owner;
    uint32_t round, frames;
    link_t *link;
    watch_t *timer;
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

static void finish(void *owner)
{
    gauge_t *gauge = owner;
    link_close(gauge->link);
    gauge->done(gauge->owner, gauge->round, rate_of(gauge));
    watch_free(gauge->timer);
    free(gauge);
}

static bool take_flow(void *owner, sender_t sender, const void *flow)
{
    gauge_t *gauge = owner;
    if (gauge->frames == 0)
        watch_after(gauge->timer, FLOW_S);
    gauge->came_s[gauge->frames++] = clock_now_s();
    if (gauge->frames == MOST_FRAMES)
        finish(gauge);
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    gauge_t *gauge = owner;
    gauge->link = NULL;
    gauge->frames = 0;
    finish(gauge);
}

static void on_dialled(void *owner, link_t *link, const char *error)
{
    static const route_t routes[] = {{&gauge_flow_type, take_flow}, DIAL_GUESTS_ROUTE, {0}};
    static const link_handler_t handler = {4 * (size_t)FRAME_BYTES, routes, .on_close = on_close};
    gauge_t *gauge = owner;
    gauge->link = link;
    watch_after(gauge->timer, link ? PATIENCE_S : 0);
    if (link)
        link_hand_over(link, &handler, gauge);
    link_send(link, MSG(gauge_flow));
}

void gauge_measure(reactor_t *reactor, const step_t *step, const char *endpoint, uint32_t round,
                   gauge_done_f *done, void *owner)
{
    gauge_t *gauge = need(malloc(sizeof *gauge));
    *gauge = (gauge_t){.done = done, .owner = owner, .round = round};
    gauge->timer = watch_timer(reactor, finish, gauge);
    dial(reactor, endpoint, step, (dial_limit_t){.seconds = PATIENCE_S}, on_dialled, gauge);
}

static void pour(void *owner)
{
    static const char ZEROS[FRAME_BYTES];
    for (flow_t *flow = owner;
         flow->frames < MOST_FRAMES && link_backlog_bytes(flow->link) < 8 * sizeof ZEROS; flow->frames++)
        link_send(flow->link, MSG(gauge_flow, {ZEROS, sizeof ZEROS}));
}

static void on_flow_close(void *flow, link_t *link, const char *why)
{
    free(flow);
}

bool gauge_serve(void *unused, sender_t sender, const void *request)
{
    static const link_handler_t handler = {.on_close = on_flow_close, .on_drained = pour};
    flow_t *flow = NEW(flow_t, .link = sender.link);
    link_hand_over(sender.link, &handler, flow);
    pour(flow);
    return true;
}
