// SPDX-License-Identifier: GPL-2.0-or-later
// Gathers what a node's tasks see of the job, and tells the root what it has there.
#ifndef DWM_SERVICES_EXECUTORS_OFFER_H
#define DWM_SERVICES_EXECUTORS_OFFER_H

#include "overlay/node.h"
#include "services/executors/layout.h"

typedef struct offer offer_t;

offer_t *offer_serve(node_t *node);
// As last offered, or NULL.
const layout_t *offer_layout(const offer_t *offer);

#endif
