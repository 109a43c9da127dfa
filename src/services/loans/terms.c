// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/loans/terms.h"

#include <limits.h>
#include <sodium.h>
#include <sys/queue.h>
#include <unistd.h>

#include "overlay/need.h"
#include "services/loans/messages.h"

typedef struct asker {
    uint32_t client;
    uint8_t key[crypto_box_PUBLICKEYBYTES];
    LIST_ENTRY(asker) entry;
} asker_t;

// Only the nodes know at which address the root can be reached, and by what their speeds are measured.
typedef struct {
    root_t *root;
    LIST_HEAD(, asker) askers; // that wait for a node's answer
    bool has_probed;
    char endpoint[WIRE_TEXT_BYTES];
    uint32_t scale;
} terms_t;

static void answer(const terms_t *terms, const asker_t *asker)
{
    const step_t *step = root_step(terms->root);
    uint8_t box[crypto_box_SEALBYTES + WIRE_SECRET_BYTES];
    bool has_box =
        step->secret.size && crypto_box_seal(box, step->secret.data, WIRE_SECRET_BYTES, asker->key) == 0;
    if (step->secret.size && root_step(terms->root)->nodes == 1 &&
        root_launch(terms->root)->starter != LAUNCH_BY_PLUGIN)
        root_send_client(terms->root, asker->client,
                         MSG(refusal, .reason = "without DWM's SPANK plugin, a job of one node cannot "
                                                "borrow others; give that job two nodes"));
    else
        root_send_client(terms->root, asker->client,
                         MSG(loan_terms, terms->endpoint, step->job, step->step, terms->scale,
                             root_silence_s(terms->root), {box, has_box ? sizeof box : 0}));
}

static void answer_all(terms_t *terms)
{
    for (asker_t *asker; *terms->endpoint && (asker = LIST_FIRST(&terms->askers)); free(asker)) {
        LIST_REMOVE(asker, entry);
        answer(terms, asker);
    }
}

static void probe(terms_t *terms)
{
    terms->has_probed = true;
    root_flood(terms->root, MSG(loan_probe, LOAN_SCALE_OF_NODE));
}

static bool take_ask(void *owner, sender_t sender, const void *fields)
{
    terms_t *terms = owner;
    const loan_ask_t *ask = fields;
    if (ask->key.size != crypto_box_PUBLICKEYBYTES)
        return false;
    asker_t *asker = NEW(asker_t, .client = sender.id);
    memcpy(asker->key, ask->key.data, sizeof asker->key);
    LIST_INSERT_HEAD(&terms->askers, asker, entry);
    if (!terms->has_probed)
        probe(terms);
    answer_all(terms);
    return true;
}

// A node that is the root's own host may have called it on loopback.
static bool take_figures(void *owner, sender_t sender, const void *fields)
{
    terms_t *terms = owner;
    const loan_figures_t *figures = fields;
    const char *port = strrchr(figures->root, ':');
    if (!port)
        return false;
    char host[HOST_NAME_MAX + 1] = "";
    if (strncmp(figures->root, "127.", 4) != 0 && strncmp(figures->root, "::1:", 4) != 0)
        snprintf(terms->endpoint, sizeof terms->endpoint, "%s", figures->root);
    else if (!*terms->endpoint && gethostname(host, sizeof host - 1) == 0)
        snprintf(terms->endpoint, sizeof terms->endpoint, "%s%s", host, port);
    terms->scale = figures->scale;
    answer_all(terms);
    return true;
}

static void on_client_close(void *owner, uint32_t client)
{
    terms_t *terms = owner;
    for (asker_t *asker = LIST_FIRST(&terms->askers), *next; asker; asker = next) {
        next = LIST_NEXT(asker, entry);
        if (asker->client == client) {
            LIST_REMOVE(asker, entry);
            free(asker);
        }
    }
}

void terms_serve(root_t *root)
{
    static const route_t from_nodes[] = {{&loan_figures_type, take_figures}, {0}};
    static const route_t from_clients[] = {{&loan_ask_type, take_ask}, {0}};
    static const root_service_t service = {from_nodes, from_clients, .on_client_close = on_client_close};
    root_add_service(root, &service, NEW(terms_t, .root = root));
}
