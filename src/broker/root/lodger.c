// SPDX-License-Identifier: GPL-2.0-or-later
// A root that rank 0 started has no srun to tell it when the tasks have ended. It lives as long as its
// program.
#include "broker/root/root.h"

enum {
    // All ranks have just met through PMIx. Nothing else would tell of one that dies before it attaches.
    ATTACH_S = 30,
    // Closing sooner could overtake the last message. A node whose tasks are in long packets is not awaited.
    FAREWELL_S = 2,
};

static void on_attach_deadline(int fd, short what, void *owner)
{
    root_t *root = owner;
    if (!root->started && root->last_call.kind != WIRE_CALL_FINALIZE)
        root_trouble(root, "a rank has died or stopped inside dwm_init");
}

static bool has_program(void *owner)
{
    const root_t *root = owner;
    return root->open && !root->failed;
}

static bool has_links(void *owner)
{
    return tree_has_links(((root_t *)owner)->tree);
}

void root_serve_one_program(root_t *root)
{
    event_base_once(root->base, -1, EV_TIMEOUT, on_attach_deadline, root, &(struct timeval){ATTACH_S, 0});
    broker_outlive_starter(root->base, has_program, root);
    broker_run_while(root->base, has_links, root, FAREWELL_S);
}
