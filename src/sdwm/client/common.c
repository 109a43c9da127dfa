// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/printable.h"
#include "sdwm/client/common.h"

static void (*on_death)(void);
static bool bar_is_up;

void sdwm_show_bar(const char *line, int columns)
{
    fprintf(stderr, "\r%.*s\033[K", columns, line);
    bar_is_up = true;
}

void sdwm_hide_bar(void)
{
    if (bar_is_up)
        fputs("\r\033[K", stderr);
    bar_is_up = false;
}

static void __attribute__((format(printf, 1, 0))) say(const char *format, va_list arguments)
{
    char text[8192];
    vsnprintf(text, sizeof text, format, arguments);
    wire_make_printable(text);
    sdwm_hide_bar();
    fprintf(stderr, "sdwm: %s\n", text);
}

void sdwm_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void sdwm_die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    sdwm_abort();
}

void sdwm_abort(void)
{
    void (*tidy)(void) = on_death;
    on_death = NULL;
    if (tidy)
        tidy();
    exit(SDWM_EXIT_ERROR);
}

void sdwm_on_death(void (*tidy)(void))
{
    on_death = tidy;
}

void *sdwm_need(void *memory)
{
    if (!memory)
        sdwm_die("out of memory");
    return memory;
}

char *sdwm_text(wire_writer_t *writer)
{
    wire_put_u8(writer, '\0');
    sdwm_need(writer->failed ? NULL : writer);
    writer->size--;
    return (char *)writer->data;
}

const char *sdwm_signal_name(int signal)
{
    static const char *const NAMES[NSIG] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT",
        [SIGUSR1] = "SIGUSR1", [SIGUSR2] = "SIGUSR2", [SIGALRM] = "SIGALRM",
        [SIGTERM] = "SIGTERM", [SIGURG] = "SIGURG",   [SIGXCPU] = "SIGXCPU"};
    return signal > 0 && signal < NSIG && NAMES[signal] ? NAMES[signal] : "a signal";
}

int sdwm_wait_ms(double until_s)
{
    return isinf(until_s) ? -1 : fmax(0, fmin(ceil(1000 * (until_s - clock_now_s())), INT32_MAX));
}
