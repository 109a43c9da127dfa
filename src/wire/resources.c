// SPDX-License-Identifier: MIT
#include "wire/resources.h"

#include <math.h>

// Above any true figure, and low enough for sums over all nodes to fit a float.
static const double ABSURD = 1e24;
static const double LONGEST_S = 1e10;

static const size_t FIGURES[] = {
#define X(name) offsetof(wire_resources_t, name),
    WIRE_RESOURCE_FIGURES(X)
#undef X
};

enum {
    FIGURE_COUNT = sizeof FIGURES / sizeof *FIGURES
};
_Static_assert(FIGURE_COUNT + WIRE_SERIES_COUNT <= 32, "one word says which of them follow");

static double *figure(wire_resources_t *resources, int index)
{
    return (double *)((char *)resources + FIGURES[index]);
}

static double at_most(double value, double most)
{
    return value >= 0 && value <= most ? value : NAN;
}

static double greatest(const float series[WIRE_STRIP_BINS])
{
    double most = 0;
    for (int i = 0; i < WIRE_STRIP_BINS; i++)
        most = fmax(most, at_most(series[i], ABSURD));
    return most;
}

static void put_series(wire_writer_t *writer, const float series[WIRE_STRIP_BINS])
{
    double most = greatest(series);
    uint8_t shares[WIRE_STRIP_BINS], count = 0;
    for (int i = 0; i < WIRE_STRIP_BINS; i++) {
        shares[i] = round(UINT8_MAX * fmax(0, at_most(series[i], most)) / most);
        if (shares[i])
            count = i + 1;
    }
    wire_put_double(writer, most);
    wire_put_u8(writer, count);
    wire_put_raw(writer, shares, count);
}

static void get_series(wire_reader_t *reader, float series[WIRE_STRIP_BINS], double limit)
{
    double most = fmax(0, at_most(wire_get_double(reader), limit));
    int count = wire_get_u8(reader);
    reader->failed |= count > WIRE_STRIP_BINS;
    for (int i = 0; i < count && !reader->failed; i++)
        series[i] = most * wire_get_u8(reader) / UINT8_MAX;
}

void wire_put_measured(wire_writer_t *writer, const wire_measured_t *measured)
{
    wire_resources_t resources = measured->resources;
    uint32_t present = 0;
    for (int i = 0; i < FIGURE_COUNT; i++)
        present |= (uint32_t)!isnan(*figure(&resources, i)) << i;
    for (int i = 0; i < WIRE_SERIES_COUNT; i++)
        present |= (uint32_t)(greatest(resources.series[i]) > 0) << (FIGURE_COUNT + i);
    wire_put_double(writer, measured->length_s);
    wire_put_u32(writer, present);
    for (int i = 0; i < FIGURE_COUNT; i++)
        if (present >> i & 1)
            wire_put_double(writer, *figure(&resources, i));
    for (int i = 0; i < WIRE_SERIES_COUNT; i++)
        if (present >> (FIGURE_COUNT + i) & 1)
            put_series(writer, resources.series[i]);
}

wire_measured_t wire_get_measured(wire_reader_t *reader)
{
    wire_measured_t measured = {fmax(0, at_most(wire_get_double(reader), LONGEST_S)),
                                wire_resources_unknown()};
    wire_resources_t *resources = &measured.resources;
    uint32_t present = wire_get_u32(reader);
    for (int i = 0; i < FIGURE_COUNT; i++)
        if (present >> i & 1)
            *figure(resources, i) = at_most(wire_get_double(reader), ABSURD);
    for (int i = 0; i < WIRE_SERIES_COUNT; i++) {
        bool is_share = i == WIRE_SERIES_MPI_WAIT || i == WIRE_SERIES_GPU_USE;
        if (present >> (FIGURE_COUNT + i) & 1)
            get_series(reader, resources->series[i], is_share ? 1 : ABSURD);
    }
    resources->gpu_use = at_most(resources->gpu_use, 1);
    resources->mpi_wait = at_most(resources->mpi_wait, 1);
    resources->least_mpi_wait = at_most(resources->least_mpi_wait, 1);
    return reader->failed ? (wire_measured_t){0, wire_resources_unknown()} : measured;
}

// Times count from the start of the measuring.
static float summarise(const wire_measured_t *measured, wire_series_t series, double from_s, double to_s)
{
    double bin_s = wire_strip_bin_s(measured->length_s), sum = 0, covered_s = 0, most = 0;
    if (!(to_s > 0 && from_s < measured->length_s))
        return 0;
    from_s = fmax(from_s, 0);
    to_s = fmin(to_s, measured->length_s);
    for (int i = fmin(from_s / bin_s, WIRE_STRIP_BINS); i < WIRE_STRIP_BINS && i * bin_s < to_s; i++) {
        double overlap_s = fmin(to_s, (i + 1) * bin_s) - fmax(from_s, i * bin_s);
        sum += overlap_s * measured->resources.series[series][i];
        covered_s += overlap_s;
        most = fmax(most, measured->resources.series[series][i]);
    }
    return series == WIRE_SERIES_RSS ? most : covered_s > 0 ? sum / covered_s : 0;
}

wire_resources_t wire_measured_align(const wire_measured_t *measured, double began_s, double bin_s)
{
    wire_resources_t aligned = measured->resources;
    for (wire_series_t series = 0; series < WIRE_SERIES_COUNT; series++)
        for (int i = 0; i < WIRE_STRIP_BINS; i++)
            aligned.series[series][i] =
                summarise(measured, series, i * bin_s - began_s, (i + 1) * bin_s - began_s);
    return aligned;
}
