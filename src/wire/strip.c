// SPDX-License-Identifier: MIT
#include "wire/strip.h"

#include <math.h>

// A power of two, so that the bins' edges are exact.
static const double FIRST_BIN_S = 1.0 / 1024;
// Longer than any job.
static const double LATEST_S = 1e10;

static double width_s(uint8_t doublings)
{
    return ldexp(FIRST_BIN_S, doublings);
}

double wire_strip_bin_s(double end_s)
{
    double bin_s = FIRST_BIN_S;
    while (bin_s * WIRE_STRIP_BINS < fmin(end_s, LATEST_S))
        bin_s *= 2;
    return bin_s;
}

static void widen(wire_strip_t *strip)
{
    for (int i = 0; i < WIRE_STRIP_BINS; i++)
        strip->seconds[i] = i < WIRE_STRIP_BINS / 2 ? strip->seconds[2 * i] + strip->seconds[2 * i + 1] : 0;
    strip->doublings++;
}

void wire_strip_add(wire_strip_t *strip, double from_s, double to_s, double share)
{
    if (!(share > 0 && from_s < to_s && to_s > 0 && to_s < LATEST_S))
        return;
    from_s = fmax(from_s, 0);
    while (to_s > WIRE_STRIP_BINS * width_s(strip->doublings))
        widen(strip);
    double bin_s = width_s(strip->doublings);
    for (int i = from_s / bin_s; i * bin_s < to_s; i++)
        strip->seconds[i] += share * (fmin(to_s, (i + 1) * bin_s) - fmax(from_s, i * bin_s));
}

void wire_strip_read(const wire_strip_t *strip, double bin_s, double seconds[WIRE_STRIP_BINS])
{
    double ratio = width_s(strip->doublings) / bin_s;
    for (int i = 0; i < WIRE_STRIP_BINS; i++)
        seconds[i] = ratio > 1 ? strip->seconds[(int)(i / ratio)] / ratio : 0;
    for (int i = 0; ratio <= 1 && i < WIRE_STRIP_BINS; i++)
        seconds[(int)(i * ratio)] += strip->seconds[i];
}

// Time that was told late can overfill a bin, and belongs to the one before.
void wire_put_strip(wire_writer_t *writer, const wire_strip_t *strip)
{
    uint8_t shares[WIRE_STRIP_BINS], count = 0;
    double left = 0;
    for (int i = WIRE_STRIP_BINS - 1; i >= 0; i--) {
        left += UINT8_MAX * strip->seconds[i] / width_s(strip->doublings);
        left -= shares[i] = fmin(UINT8_MAX, fmax(0, round(left)));
        count = !count && shares[i] ? i + 1 : count;
    }
    wire_put_u8(writer, strip->doublings);
    wire_put_u8(writer, count);
    wire_put_raw(writer, shares, count);
}

void wire_get_strip(wire_reader_t *reader, wire_strip_t *sum)
{
    double bin_s = width_s(wire_get_u8(reader));
    for (int i = 0, count = wire_get_u8(reader); i < count; i++)
        wire_strip_add(sum, i * bin_s, (i + 1) * bin_s, (double)wire_get_u8(reader) / UINT8_MAX);
}
