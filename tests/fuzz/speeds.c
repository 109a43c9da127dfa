// SPDX-License-Identifier: GPL-2.0-or-later
// The controller's dwm_speeds: what it reads is sound, and comes back from the file that it writes.
#include <unistd.h>

#include "figures.h"
#include "plugins/select_dwm/saved.h"
#include "plugins/select_dwm/service.h"
#include "plugins/select_dwm/table.h"

enum {
    NODES = 2
};

typedef struct {
    wire_status_t status;
    wire_gpus_t gpus;
} figures_t;

// It is always time to save.
double __wrap_clock_now_s(void);
double __wrap_clock_now_s(void)
{
    static double now_s;
    return now_s += 60;
}

void service_complain(const char *format, ...)
{
    fuzz_fail("the file can be written", __FILE__, __LINE__);
}

static const char *name_of(size_t index)
{
    return index ? "n2" : "n1";
}

static void restart(figures_t figures[NODES])
{
    fuzz_assert(table_set_nodes(0, name_of) && table_set_nodes(NODES, name_of));
    // With nothing to save, this only forgets what was saved.
    saved_update();
    saved_load();
    const table_t *table = table_lock();
    for (size_t i = 0; i < NODES; i++) {
        figures[i].status = table->nodes[i].status;
        table_gpus(&table->nodes[i], 0, &figures[i].gpus);
        check_status(&figures[i].status);
        check_gpus(&figures[i].gpus);
    }
    table_unlock();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    figures_t before[NODES], after[NODES];
    table_lock()->site = (table_site_t){.speeds_path = "dwm_speeds"};
    table_unlock();
    const char *path = fuzz_file("dwm_speeds", data, size);
    restart(before);
    unlink(path);
    saved_update();
    restart(after);
    for (size_t i = 0; i < NODES; i++) {
        if (isnan(before[i].status.speed[WIRE_PROFILE_MIXED]))
            continue;
        for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
            fuzz_assert(fuzz_is_near(before[i].status.speed[profile], after[i].status.speed[profile]));
        fuzz_assert(before[i].gpus.count == after[i].gpus.count);
        for (unsigned gpu = 0; gpu < before[i].gpus.count; gpu++)
            fuzz_assert(fuzz_is_near(before[i].gpus.each[gpu].score, after[i].gpus.each[gpu].score));
    }
    return 0;
}
