// SPDX-License-Identifier: MIT
// Leaves a loop that a destructor ends: by break, or with an argument by an exception.
#include <cstdio>
#include <dwm.h>
#include <memory>

static void leave_loop(bool throws)
{
    std::unique_ptr<dwm_loop_t, int (*)(dwm_loop_t *)> loop(dwm_loop_begin(0, 100, 0), dwm_loop_end);
    for (int64_t lo, hi; dwm_loop_next(loop.get(), &lo, &hi);) {
        if (throws)
            throw 1;
        break;
    }
}

// A whole loop may run while an earlier exception unwinds.
struct cleanup_t {
    ~cleanup_t()
    {
        leave_loop(false);
    }
};

int main(int argc, char **)
{
    dwm_init();
    try {
        cleanup_t cleanup;
        leave_loop(argc > 1);
        throw 2;
    } catch (int) {
    }
    dwm_finalize();
    std::puts("finished");
}
