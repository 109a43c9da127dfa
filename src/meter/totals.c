// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/totals.h"

#include <math.h>

// The first sample comes at once, and finds what was used before it. That is spread over at least this.
static const double SHORTEST_S = 0.01;
// Waiting is only counted once it is over, which under a CPU quota is after up to 0.1 s.
static const double WINDOW_S = 1;

static double sum_of(const wire_strip_t *strip)
{
    double sum = 0;
    for (int i = 0; i < WIRE_STRIP_BINS; i++)
        sum += strip->seconds[i];
    return sum;
}

static void add_level(level_t *level, double from_s, double to_s, double value)
{
    wire_strip_add(&level->sum, from_s, to_s, value);
    wire_strip_add(&level->known, from_s, to_s, !isnan(value));
}

static void place(totals_t *totals)
{
    double from_s = totals->placed_s, to_s = totals->length_s;
    if (to_s <= from_s)
        return;
    for (amount_t i = 0; i < AMOUNT_COUNT; i++)
        wire_strip_add(&totals->amounts[i], from_s, to_s, totals->unplaced.of[i] / (to_s - from_s));
    totals->unplaced = (amounts_t){0};
    totals->placed_s = to_s;
}

static int bin_of(const totals_t *totals, double time_s)
{
    return fmin(fmax(time_s, 0) / wire_strip_bin_s(totals->length_s), WIRE_STRIP_BINS - 1);
}

static void lengthen(totals_t *totals, double length_s)
{
    double *bins = totals->rss_bytes;
    for (int halvings = ilogb(wire_strip_bin_s(length_s) / wire_strip_bin_s(totals->length_s)); halvings > 0;
         halvings--)
        for (int i = 0; i < WIRE_STRIP_BINS; i++)
            bins[i] = i < WIRE_STRIP_BINS / 2 ? fmax(bins[2 * i], bins[2 * i + 1]) : 0;
    totals->length_s = length_s;
}

static void close_window(totals_t *totals)
{
    double length_s = fmax(totals->length_s - totals->window_s, SHORTEST_S);
    totals->threads = fmax(totals->threads, totals->window_demand_s / length_s);
    totals->window_s = totals->length_s;
    totals->window_demand_s = 0;
}

void totals_add(totals_t *totals, double now_s, const interval_t *interval)
{
    double from_s = totals->length_s, to_s = fmax(now_s - totals->began_s, from_s);
    lengthen(totals, to_s);
    for (amount_t i = 0; i < AMOUNT_COUNT; i++) {
        totals->total.of[i] += interval->amounts.of[i];
        totals->unplaced.of[i] += interval->amounts.of[i];
    }
    if (to_s - totals->placed_s >= SHORTEST_S)
        place(totals);
    totals->window_demand_s += interval->amounts.of[AMOUNT_CPU] + interval->amounts.of[AMOUNT_CPU_WAIT];
    if (to_s - totals->window_s >= WINDOW_S)
        close_window(totals);
    for (int i = bin_of(totals, from_s); i <= bin_of(totals, to_s); i++)
        totals->rss_bytes[i] = fmax(totals->rss_bytes[i], interval->rss_bytes);
    add_level(&totals->load, from_s, to_s, interval->load);
    add_level(&totals->gpu_use, from_s, to_s, interval->gpus.use);
    add_level(&totals->mpi_wait, from_s, to_s, interval->mpi_wait);
    totals->gpu_memory_bytes = fmax(totals->gpu_memory_bytes, interval->gpus.memory_bytes);
    totals->gpus_worked |= interval->gpus.worked;
}

static double peak_bytes(const totals_t *totals)
{
    double peak = 0;
    for (int i = 0; i < WIRE_STRIP_BINS; i++)
        peak = fmax(peak, totals->rss_bytes[i]);
    return peak;
}

void totals_note_peak(totals_t *totals, double rss_bytes)
{
    if (rss_bytes > peak_bytes(totals))
        totals->rss_bytes[bin_of(totals, totals->length_s)] = rss_bytes;
}

static void take_from_the_end(wire_strip_t *strip, double amount)
{
    for (int i = WIRE_STRIP_BINS - 1; i >= 0; i--) {
        double taken = fmin(amount, strip->seconds[i]);
        strip->seconds[i] -= taken;
        amount -= taken;
    }
}

void totals_take_back(totals_t *totals, double since_s, const amounts_t *amounts, double rss_bytes)
{
    place(totals);
    for (amount_t i = 0; i < AMOUNT_COUNT; i++) {
        totals->total.of[i] = fmax(0, totals->total.of[i] - amounts->of[i]);
        take_from_the_end(&totals->amounts[i], amounts->of[i]);
    }
    double demand_s = amounts->of[AMOUNT_CPU] + amounts->of[AMOUNT_CPU_WAIT];
    totals->window_demand_s = fmax(0, totals->window_demand_s - demand_s);
    // The first bin may also have the peak of what ran just before.
    for (int i = bin_of(totals, since_s - totals->began_s) + 1; i <= bin_of(totals, totals->length_s); i++)
        totals->rss_bytes[i] = rss_bytes;
}

// Returns the mean of all.
static double read_level(const level_t *level, double bin_s, float series[WIRE_STRIP_BINS])
{
    double sums[WIRE_STRIP_BINS], known_s[WIRE_STRIP_BINS];
    wire_strip_read(&level->sum, bin_s, sums);
    wire_strip_read(&level->known, bin_s, known_s);
    for (int i = 0; i < WIRE_STRIP_BINS; i++)
        series[i] = known_s[i] > 0 ? sums[i] / known_s[i] : 0;
    return sum_of(&level->known) > 0 ? sum_of(&level->sum) / sum_of(&level->known) : NAN;
}

static double read_amount(const totals_t *totals, amount_t amount, float series[WIRE_STRIP_BINS])
{
    double bin_s = wire_strip_bin_s(totals->length_s), sums[WIRE_STRIP_BINS];
    wire_strip_read(&totals->amounts[amount], bin_s, sums);
    for (int i = 0; i < WIRE_STRIP_BINS && i * bin_s < totals->placed_s; i++)
        series[i] = sums[i] / fmin(bin_s, totals->placed_s - i * bin_s);
    return totals->total.of[amount];
}

// A remainder too short to stand alone would make a spike, so it joins what came before.
static void finish(totals_t *totals)
{
    totals->placed_s = fmax(0, fmin(totals->placed_s, totals->length_s - SHORTEST_S));
    place(totals);
    if (totals->window_s == 0 || totals->length_s - totals->window_s > WINDOW_S / 2)
        close_window(totals);
}

wire_measured_t totals_read(const totals_t *open_totals)
{
    totals_t totals = *open_totals;
    finish(&totals);
    wire_measured_t measured = {totals.length_s, wire_resources_unknown()};
    wire_resources_t *used = &measured.resources;
    used->cpu_s = read_amount(&totals, AMOUNT_CPU, used->series[WIRE_SERIES_CPU]);
    used->cpu_wait_s = read_amount(&totals, AMOUNT_CPU_WAIT, used->series[WIRE_SERIES_CPU_WAIT]);
    used->read_bytes = read_amount(&totals, AMOUNT_READ, used->series[WIRE_SERIES_READ]);
    used->written_bytes = read_amount(&totals, AMOUNT_WRITTEN, used->series[WIRE_SERIES_WRITTEN]);
    used->threads = fmax(round(totals.threads), used->cpu_s > 0);
    for (int i = 0; i < WIRE_STRIP_BINS; i++)
        used->series[WIRE_SERIES_RSS][i] = totals.rss_bytes[i];
    if (peak_bytes(&totals) > 0)
        used->max_rss_bytes = round(peak_bytes(&totals));
    double bin_s = wire_strip_bin_s(totals.length_s);
    used->mean_load = read_level(&totals.load, bin_s, used->series[WIRE_SERIES_LOAD]);
    used->gpu_use = read_level(&totals.gpu_use, bin_s, used->series[WIRE_SERIES_GPU_USE]);
    read_level(&totals.mpi_wait, bin_s, used->series[WIRE_SERIES_MPI_WAIT]);
    if (!isnan(used->gpu_use)) {
        used->gpu_use = fmin(used->gpu_use, 1);
        used->gpus_used = __builtin_popcountll(totals.gpus_worked);
    }
    if (totals.gpu_memory_bytes > 0 || !isnan(used->gpu_use))
        used->max_gpu_memory_bytes = totals.gpu_memory_bytes;
    return measured;
}
