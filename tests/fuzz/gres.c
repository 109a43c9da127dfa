// SPDX-License-Identifier: GPL-2.0-or-later
// gres.conf, and after a form feed the slurm.conf that goes with it.
#include "conf/gres.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size, *middle = memchr(data, '\f', size) ?: end;
    const char *gres_path = fuzz_file("gres.conf", data, middle - data);
    middle += middle < end;
    conf_gres_t all, offered;
    conf_read_gres(&all, "absent.conf", gres_path, "n1");
    conf_read_gres(&offered, fuzz_file("slurm.conf", middle, end - middle), gres_path, "n1");
    // Gres= can only choose among the files.
    fuzz_assert(all.count <= WIRE_MAX_GPUS && all.wanted == 0 && offered.count <= all.count);
    for (const conf_gpu_t *gpu = offered.gpus; gpu < offered.gpus + offered.count; gpu++) {
        bool is_listed = false;
        for (unsigned i = 0; i < all.count; i++)
            is_listed |= !strcmp(gpu->file, all.gpus[i].file) && !strcmp(gpu->type, all.gpus[i].type);
        fuzz_assert(is_listed);
    }
    return 0;
}
