// SPDX-License-Identifier: GPL-2.0-or-later
// The root's end of the tree of brokers: one ordered, reliable stream to and from each node, whatever
// becomes of the relays between them.
#ifndef DWM_OVERLAY_TREE_H
#define DWM_OVERLAY_TREE_H

#include "overlay/link.h"
#include "overlay/messages.h"

typedef struct tree tree_t;

typedef struct {
    // A node's first word, once. Returns false to refuse it.
    bool (*on_join)(void *owner, const tree_join_t *join);
    // Returns false for a message that is out of place, which loses the node. `member_leave` is its last.
    bool (*on_frame)(void *owner, uint32_t id, const frame_t *frame);
    // Nothing more is taken from the node, even if it comes back.
    void (*on_loss)(void *owner, uint32_t id, const char *why, bool is_silent);
    // A caller that wants something else than a place. Returns whether it has taken the link over.
    bool (*on_guest)(void *owner, link_t *link, const frame_t *frame);
} tree_handler_t;

typedef struct {
    uint32_t width; // the most children of one broker
    double silence_s;
} tree_settings_t;

// From the environment. For a bad value it gives the default, and a reason in `error`, which is else "".
tree_settings_t tree_read_settings(char error[WIRE_TEXT_BYTES]);

// Takes over `listener`.
tree_t *tree_open(reactor_t *reactor, int listener, const step_t *step, tree_settings_t settings,
                  const tree_handler_t *handler, void *owner);
void tree_stop_listening(tree_t *tree);
// After which a node is lost.
double tree_silence_s(const tree_t *tree);
bool tree_has_links(const tree_t *tree);
// Whether any has neither left nor been lost. It may have no link, if its relay has just gone.
bool tree_has_nodes(const tree_t *tree);

// To one node or OVERLAY_ALL_NODES. It passes over those that have not joined, have left or are lost, and
// never calls the handler.
void tree_send(tree_t *tree, uint32_t id, parcel_t *parcel);

// A node's switches, as in net/schedule.h: by Slurm's topology, or as they were last set.
const char *tree_place(const tree_t *tree, uint32_t id);
void tree_set_place(tree_t *tree, uint32_t id, const char *place);
// Has the nodes find new parents, if their places have been set and differ.
void tree_regroup(tree_t *tree);

// Whether to look for silent nodes, which costs a timer.
void tree_watch(tree_t *tree, bool watching);

#endif
