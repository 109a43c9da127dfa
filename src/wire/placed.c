// SPDX-License-Identifier: MIT
#include "wire/placed.h"

#include <math.h>

void wire_put_placed(wire_writer_t *writer, const wire_placed_t *placed)
{
    wire_put_u64(writer, placed->since);
    wire_put_u64(writer, placed->jobs);
    wire_put_u64(writer, placed->rated);
    wire_put_double(writer, placed->speed_sum);
    wire_put_double(writer, placed->free_speed_sum);
    wire_put_double(writer, placed->deciding_s);
    wire_put_double(writer, placed->longest_s);
}

static double get_amount(wire_reader_t *reader)
{
    double amount = wire_get_double(reader);
    reader->failed |= !isfinite(amount) || amount < 0;
    return amount;
}

wire_placed_t wire_get_placed(wire_reader_t *reader)
{
    wire_placed_t placed;
    placed.since = wire_get_u64(reader);
    placed.jobs = wire_get_u64(reader);
    placed.rated = wire_get_u64(reader);
    placed.speed_sum = get_amount(reader);
    placed.free_speed_sum = get_amount(reader);
    placed.deciding_s = get_amount(reader);
    placed.longest_s = get_amount(reader);
    reader->failed |= placed.rated > placed.jobs;
    return placed;
}
