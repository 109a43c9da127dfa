// SPDX-License-Identifier: GPL-2.0-or-later
// Without memory a broker cannot go on. It ends, so its links close, which fails its work in the open.
#ifndef DWM_OVERLAY_NEED_H
#define DWM_OVERLAY_NEED_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/codec.h"

static inline _Noreturn void need_give_up(void)
{
    fputs("dwm: error: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

static inline void *need(void *memory)
{
    if (!memory)
        need_give_up();
    return memory;
}

static inline void need_room(bool had_room)
{
    if (!had_room)
        need_give_up();
}

#define NEW(type, ...) ((type *)memcpy(need(malloc(sizeof(type))), &(type){__VA_ARGS__}, sizeof(type)))

#endif
