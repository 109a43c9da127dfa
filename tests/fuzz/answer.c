// SPDX-License-Identifier: GPL-2.0-or-later
// The controller's list of nodes, as sdwm reads it.
#include "figures.h"
#include "sdwm/admin/ask.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cluster_view_t view = {.answer.fields = wire_reader(data, size)};
    bool is_valid = cluster_view_read(&view);
    fuzz_assert(is_valid ? view.answer.fields.left == 0 : *view.answer.error != '\0');
    for (const node_view_t *node = view.nodes; is_valid && node < view.nodes + view.count; node++) {
        fuzz_assert(memmem(data, size, node->name, strlen(node->name) + 1));
        check_status(&node->status);
        if (node->gpus)
            check_gpus(node->gpus);
    }
    cluster_view_free(&view);
    return 0;
}
