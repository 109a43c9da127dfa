// SPDX-License-Identifier: GPL-2.0-or-later
// Measures rates between pairs of hosts before a broadcast, for as long as that can pay. What is learnt holds
// for the whole step, and a later broadcast goes on from there.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/root/root.h"
#include "common/clock.h"

enum {
    WORTH_BYTES = 4 << 20,
    LEAST_ROUNDS = 3, // in which a slow link has most likely shown itself
};

// Of the time that one copy of the data needs over the slowest link that was seen.
static const double BUDGET = 0.15;
// A node that has not answered by then has failed, and the others are not asked again.
static const double ROUND_S = 2.5;

static void conclude(root_t *root)
{
    survey_t *survey = &root->survey;
    survey->is_running = false;
    survey->has_news = true;
    root->peers_know_places = false;
    survey->usual = net_sites_judge(survey->sites, survey->verdicts);
    for (uint32_t i = 0; i < survey->hosts; i++) {
        char place[sizeof survey->own_place];
        snprintf(i < root_nodes(root) ? place : survey->own_place, sizeof place, "%u",
                 survey->verdicts[i].site);
        if (i < root_nodes(root))
            tree_set_place(root->tree, i, place);
    }
    root_cast_plan(root);
}

// The higher host sends, so that the root never has to call a node.
static void ask(root_t *root, net_pair_t pair)
{
    survey_t *survey = &root->survey;
    uint32_t sender = pair.a > pair.b ? pair.a : pair.b;
    member_t *taker = &root->members[pair.a + pair.b - sender],
             *other = sender < root_nodes(root) ? &root->members[sender] : NULL;
    if (taker->gone || (other && other->gone)) {
        net_sites_note(survey->sites, pair, 0);
        return;
    }
    taker->gauged = sender + 1;
    survey->awaited++;
    wire_writer_t body = {0};
    wire_put_u32(&body, survey->round);
    wire_put_string(&body, other ? other->endpoint : "");
    member_send(taker, WIRE_GAUGE, &body);
}

static void next_round(root_t *root)
{
    survey_t *survey = &root->survey;
    evtimer_del(survey->timer);
    while (survey->awaited == 0) {
        const net_pair_t *pairs;
        bool pays = survey->round < LEAST_ROUNDS ||
                    clock_now_s() - survey->began_s < BUDGET * root->cast.size / survey->slowest;
        uint32_t count = pays ? net_sites_next_round(survey->sites, &pairs) : 0;
        if (count == 0) {
            survey->is_complete = pays;
            conclude(root);
            return;
        }
        survey->round++;
        for (uint32_t i = 0; i < count; i++)
            ask(root, pairs[i]);
    }
    broker_after(survey->timer, ROUND_S);
}

static void on_silence(int fd, short what, void *owner)
{
    root_t *root = owner;
    root->survey.is_complete = true;
    if (!root->failed)
        conclude(root);
}

void root_survey_note(member_t *member, wire_reader_t *body)
{
    survey_t *survey = &member->root->survey;
    uint32_t round = wire_get_u32(body);
    double rate = wire_get_double(body);
    if (!survey->is_running || round != survey->round || !member->gauged)
        return;
    net_sites_note(survey->sites, (net_pair_t){member_id(member), member->gauged - 1}, rate);
    member->gauged = 0;
    survey->slowest = rate > 0 ? fmin(survey->slowest, rate) : survey->slowest;
    if (--survey->awaited == 0)
        next_round(member->root);
}

static bool has_topology(const root_t *root)
{
    for (uint32_t i = 0; !root->survey.sites && i < root_nodes(root); i++)
        if (*tree_place(root->tree, i))
            return true;
    return false;
}

bool root_survey_begin(root_t *root)
{
    survey_t *survey = &root->survey;
    uint32_t hosts = root_nodes(root) + !root->cast.source;
    survey->cast_bytes += root->cast.size;
    if (survey->is_complete || survey->cast_bytes < WORTH_BYTES || hosts < 3 || has_topology(root))
        return false;
    if (!survey->sites) {
        survey->hosts = hosts;
        survey->slowest = INFINITY;
        survey->sites = broker_need(net_sites_create(hosts));
        survey->verdicts = broker_need(calloc(hosts, sizeof *survey->verdicts));
        survey->timer = broker_need(evtimer_new(root->base, on_silence, root));
    }
    survey->is_running = true;
    survey->began_s = clock_now_s();
    next_round(root);
    return true;
}
