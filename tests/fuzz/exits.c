// SPDX-License-Identifier: GPL-2.0-or-later
// Turns an exit into a return.
#include <setjmp.h>
#include <unistd.h>

#include "fuzz.h"

_Noreturn void __real_exit(int status);
_Noreturn void __wrap_exit(int status);
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));

static jmp_buf escape;
static bool is_catching;
static int exit_status;

void __wrap_exit(int status)
{
    if (!is_catching)
        __real_exit(status);
    exit_status = status;
    longjmp(escape, 1);
}

int fuzz_catch_exit(void (*body)(void *context), void *context)
{
    int next_file = dup(STDIN_FILENO);
    close(next_file);
    if (__lsan_disable)
        __lsan_disable();
    is_catching = true;
    exit_status = -1;
    if (!setjmp(escape))
        body(context);
    is_catching = false;
    if (__lsan_enable)
        __lsan_enable();
    if (exit_status < 0)
        body(context); // once more, for the leaks of a run that ends well
    else
        close(next_file); // as the exit would have closed what was being read
    return exit_status;
}
