// SPDX-License-Identifier: GPL-2.0-or-later
// The strips in a run's tallies, which the root adds up.
#include "wire/strip.h"

#include "fuzz.h"

static double total_s(const double seconds[WIRE_STRIP_BINS])
{
    double total = 0;
    for (int i = 0; i < WIRE_STRIP_BINS; i++) {
        fuzz_assert(isfinite(seconds[i]) && seconds[i] >= 0);
        total += seconds[i];
    }
    return total;
}

static wire_strip_t sent(const wire_strip_t *strip)
{
    wire_writer_t bytes = {0};
    wire_strip_t got = {0};
    wire_put_strip(&bytes, strip);
    wire_reader_t reader = wire_reader(bytes.data, bytes.size);
    wire_get_strip(&reader, &got);
    fuzz_assert(!reader.failed && reader.left == 0);
    wire_writer_free(&bytes);
    return got;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    wire_strip_t sum = {0};
    for (wire_reader_t reader = wire_reader(data, size); reader.left > 0 && !reader.failed;)
        wire_get_strip(&reader, &sum);

    // Wider bins lose no time.
    double widest[WIRE_STRIP_BINS];
    wire_strip_read(&sum, wire_strip_bin_s(INFINITY), widest);
    fuzz_assert(fuzz_is_near(total_s(sum.seconds), total_s(widest)));

    // The first trip rounds, and cuts off what overfills the bins. A second changes nothing.
    wire_strip_t once = sent(&sum), twice = sent(&once);
    fuzz_assert(fuzz_is_near(total_s(once.seconds), total_s(twice.seconds)));
    return 0;
}
