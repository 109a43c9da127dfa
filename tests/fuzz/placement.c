// SPDX-License-Identifier: GPL-2.0-or-later
// SLURM_DWM_PLACEMENT, which a user can set to anything.
#include "wire/placement.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), first[WIRE_PLACEMENT_MAX_TEXT], second[WIRE_PLACEMENT_MAX_TEXT];
    wire_placement_t placement, again;
    if (wire_placement_decode(text, &placement)) {
        wire_placement_encode(&placement, first);
        fuzz_assert(fuzz_is_printable(first) && wire_placement_decode(first, &again));
        fuzz_assert(again.job == placement.job && again.group_count == placement.group_count);
        fuzz_assert(!fuzz_is_printable(placement.note) || !strcmp(again.note, placement.note));
        wire_placement_encode(&again, second);
        fuzz_assert(!strcmp(first, second));
    }
    free(text);
    return 0;
}
