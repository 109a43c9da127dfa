// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/caps.h"

#include <sys/param.h>

enum {
    WINDOW_MIB = 16, // more gains nothing
    LEAST_WIDTH = 2,
    LEAST_LINKS = 1 + LEAST_WIDTH + 2, // a parent, the children, and a caller at each gate
};

static size_t window_bytes(const step_t *step)
{
    return (size_t)(step->memory_mib ? MIN(step->memory_mib, WINDOW_MIB) : WINDOW_MIB) << 20;
}

int64_t caps_credit_bytes(const step_t *step)
{
    return window_bytes(step) / 1024 + window_bytes(step) / 2 / step->nodes;
}

size_t caps_backlog_bytes(const step_t *step)
{
    return window_bytes(step) / 4;
}

size_t caps_link_bytes(const step_t *step)
{
    return window_bytes(step) / 16;
}

// With the two links of a broadcast's chain.
static uint32_t most_peers(const step_t *step)
{
    return 2 + (step->nodes > 1 ? 32 - __builtin_clz(step->nodes - 1) : 0);
}

bool caps_allow_mesh(const step_t *step)
{
    return !step->connections || step->connections >= most_peers(step) + LEAST_LINKS;
}

// For children and callers.
static uint32_t spare_links(const step_t *step)
{
    return step->connections - 1 - (caps_allow_mesh(step) ? most_peers(step) : 0);
}

uint32_t caps_width(const step_t *step, uint32_t wanted)
{
    return step->connections ? MIN(wanted, MAX(LEAST_WIDTH, spare_links(step) / 2)) : wanted;
}

uint32_t caps_callers(const step_t *step, uint32_t wanted)
{
    return step->connections ? MIN(wanted, MAX(1, spare_links(step) / 4)) : wanted;
}
