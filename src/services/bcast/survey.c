// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/bcast/survey.h"

#include <math.h>

#include "common/clock.h"
#include "net/sites.h"
#include "overlay/need.h"

enum {
    WORTH_BYTES = 4 << 20,
    LEAST_ROUNDS = 3, // in which a slow link has most likely shown itself
};

// Of the time that one copy of the data needs over the slowest link that was seen.
static const double BUDGET = 0.15;
// A node that has not answered by then has failed, and the others are not asked again.
static const double ROUND_S = 2.5;

// Its hosts are the nodes, and then the root if that is the source.
struct survey {
    root_t *root;
    void (*on_end)(void *owner);
    void *owner;
    net_sites_t *sites;
    net_verdict_t *verdicts;
    uint32_t *senders; // by node: 1 + the host from which it is measuring the rate, or 0
    uint32_t hosts, round, awaited;
    uint64_t cast_bytes, all_bytes; // of this broadcast, and of all so far
    double began_s, slowest, usual; // the last two in bytes a second
    watch_t *timer;
    bool is_running, is_complete;
};

static void conclude(survey_t *survey)
{
    survey->is_running = false;
    survey->usual = net_sites_judge(survey->sites, survey->verdicts);
    for (uint32_t host = 0; host < survey->hosts; host++) {
        char place[16];
        snprintf(place, sizeof place, "%u", survey->verdicts[host].site);
        root_set_place(survey->root, host, place);
    }
    survey->on_end(survey->owner);
}

// NULL if it takes no part, and "" for the root.
static const char *endpoint_of(const survey_t *survey, uint32_t host)
{
    if (host == root_step(survey->root)->nodes)
        return "";
    const member_t *member = root_member(survey->root, host);
    return member->state == MEMBER_PRESENT ? member->endpoint : NULL;
}

// The higher host sends, so that the root never has to call a node.
static void ask(survey_t *survey, net_pair_t pair)
{
    uint32_t sender = pair.a > pair.b ? pair.a : pair.b, taker = pair.a + pair.b - sender;
    if (!endpoint_of(survey, taker) || !endpoint_of(survey, sender)) {
        net_sites_note(survey->sites, pair, 0);
        return;
    }
    survey->senders[taker] = sender + 1;
    survey->awaited++;
    root_send(survey->root, taker, MSG(gauge_order, survey->round, endpoint_of(survey, sender)));
}

static void next_round(survey_t *survey)
{
    watch_stop(survey->timer);
    while (survey->awaited == 0) {
        const net_pair_t *pairs;
        bool pays = survey->round < LEAST_ROUNDS ||
                    clock_now_s() - survey->began_s < BUDGET * survey->cast_bytes / survey->slowest;
        uint32_t count = pays ? net_sites_next_round(survey->sites, &pairs) : 0;
        if (count == 0) {
            survey->is_complete = pays;
            conclude(survey);
            return;
        }
        survey->round++;
        for (uint32_t i = 0; i < count; i++)
            ask(survey, pairs[i]);
    }
    watch_after(survey->timer, ROUND_S);
}

static void on_silence(void *owner)
{
    survey_t *survey = owner;
    survey->is_complete = true;
    conclude(survey);
}

void survey_note(survey_t *survey, uint32_t id, const gauge_result_t *result)
{
    if (!survey->is_running || result->round != survey->round || !survey->senders[id])
        return;
    double rate = isfinite(result->bytes_per_s) ? fmax(0, result->bytes_per_s) : 0;
    net_sites_note(survey->sites, (net_pair_t){id, survey->senders[id] - 1}, rate);
    survey->senders[id] = 0;
    if (rate > 0)
        survey->slowest = fmin(survey->slowest, rate);
    if (--survey->awaited == 0)
        next_round(survey);
}

static bool has_topology(const survey_t *survey)
{
    for (uint32_t id = 0; !survey->sites && id < root_step(survey->root)->nodes; id++)
        if (*root_place(survey->root, id))
            return true;
    return false;
}

bool survey_begin(survey_t *survey, uint64_t cast_bytes, bool root_is_source)
{
    uint32_t hosts = root_step(survey->root)->nodes + root_is_source;
    survey->all_bytes += survey->cast_bytes = cast_bytes;
    if (survey->is_complete || survey->all_bytes < WORTH_BYTES || hosts < 3 || has_topology(survey))
        return false;
    if (!survey->sites) {
        survey->hosts = hosts;
        survey->sites = need(net_sites_create(hosts));
        survey->verdicts = need(calloc(hosts, sizeof *survey->verdicts));
        survey->senders = need(calloc(hosts, sizeof *survey->senders));
    }
    survey->is_running = true;
    survey->began_s = clock_now_s();
    next_round(survey);
    return true;
}

survey_t *survey_create(root_t *root, void (*on_end)(void *owner), void *owner)
{
    survey_t *survey = NEW(survey_t, .root = root, .on_end = on_end, .owner = owner, .slowest = INFINITY);
    survey->timer = watch_timer(root_reactor(root), on_silence, survey);
    return survey;
}

bool survey_is_running(const survey_t *survey)
{
    return survey->is_running;
}

void survey_abandon(survey_t *survey)
{
    survey->is_complete |= survey->is_running;
    survey->is_running = false;
    watch_stop(survey->timer);
}

bool survey_finds_slow(const survey_t *survey, uint32_t id)
{
    return survey->verdicts && survey->verdicts[id].is_slow;
}

double survey_usual_rate(const survey_t *survey)
{
    return survey->usual;
}
