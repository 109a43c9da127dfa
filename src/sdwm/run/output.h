// SPDX-License-Identifier: GPL-2.0-or-later
// Carries commands' output to rank 0, which prints each command's in one piece when it ends. Slurm would
// interleave the lines of different tasks.
#ifndef DWM_SDWM_RUN_OUTPUT_H
#define DWM_SDWM_RUN_OUTPUT_H

#include <stdio.h>

#include "libdwm/dwm.h"
#include "wire/codec.h"

typedef enum {
    OUTPUT_OUT,
    OUTPUT_ERR,
    OUTPUT_STREAMS,
} output_stream_t;

enum {
    OUTPUT_CHUNK_BYTES = 64 << 10
};

// On every rank. Set `loop` and zero the rest.
typedef struct {
    dwm_loop_t *loop;
    wire_writer_t unsent[OUTPUT_STREAMS];
    bool has_sent;
} output_sender_t;

// Takes at most OUTPUT_CHUNK_BYTES at a time.
void output_add(output_sender_t *sender, output_stream_t stream, const void *data, size_t size);
void output_end_command(output_sender_t *sender, uint64_t line, int wait_status);

// On rank 0.
typedef struct {
    const char *list_name;
    FILE *(*spools)[OUTPUT_STREAMS]; // by rank: the start of a long output, while its command runs
    uint64_t failures;
} output_printer_t;

// The argument is an output_printer_t.
dwm_gather_t output_gather;

#endif
