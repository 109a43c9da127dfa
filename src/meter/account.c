// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/account.h"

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

static void place(account_t *account)
{
    double from_s = account->placed_s, to_s = account->length_s;
    if (to_s <= from_s)
        return;
    for (amount_t i = 0; i < AMOUNT_COUNT; i++)
        wire_strip_add(&account->amounts[i], from_s, to_s, account->unplaced.of[i] / (to_s - from_s));
    account->unplaced = (amounts_t){0};
    account->placed_s = to_s;
}

static int bin_of(const account_t *account, double time_s)
{
    return fmin(fmax(time_s, 0) / wire_strip_bin_s(account->length_s), WIRE_STRIP_BINS - 1);
}

static void lengthen(account_t *account, double length_s)
{
    double *bins = account->rss_bytes;
    for (int halvings = ilogb(wire_strip_bin_s(length_s) / wire_strip_bin_s(account->length_s)); halvings > 0;
         halvings--)
        for (int i = 0; i < WIRE_STRIP_BINS; i++)
            bins[i] = i < WIRE_STRIP_BINS / 2 ? fmax(bins[2 * i], bins[2 * i + 1]) : 0;
    account->length_s = length_s;
}

static void close_window(account_t *account)
{
    double length_s = fmax(account->length_s - account->window_s, SHORTEST_S);
    account->threads = fmax(account->threads, account->window_demand_s / length_s);
    account->window_s = account->length_s;
    account->window_demand_s = 0;
}

void account_add(account_t *account, double now_s, const interval_t *interval)
{
    double from_s = account->length_s, to_s = fmax(now_s - account->began_s, from_s);
    lengthen(account, to_s);
    for (amount_t i = 0; i < AMOUNT_COUNT; i++) {
        account->total.of[i] += interval->amounts.of[i];
        account->unplaced.of[i] += interval->amounts.of[i];
    }
    if (to_s - account->placed_s >= SHORTEST_S)
        place(account);
    account->window_demand_s += interval->amounts.of[AMOUNT_CPU] + interval->amounts.of[AMOUNT_CPU_WAIT];
    if (to_s - account->window_s >= WINDOW_S)
        close_window(account);
    for (int i = bin_of(account, from_s); i <= bin_of(account, to_s); i++)
        account->rss_bytes[i] = fmax(account->rss_bytes[i], interval->rss_bytes);
    add_level(&account->load, from_s, to_s, interval->load);
    add_level(&account->gpu_use, from_s, to_s, interval->gpus.use);
    add_level(&account->mpi_wait, from_s, to_s, interval->mpi_wait);
    account->gpu_memory_bytes = fmax(account->gpu_memory_bytes, interval->gpus.memory_bytes);
    account->gpus_worked |= interval->gpus.worked;
}

static double peak_bytes(const account_t *account)
{
    double peak = 0;
    for (int i = 0; i < WIRE_STRIP_BINS; i++)
        peak = fmax(peak, account->rss_bytes[i]);
    return peak;
}

void account_note_peak(account_t *account, double rss_bytes)
{
    if (rss_bytes > peak_bytes(account))
        account->rss_bytes[bin_of(account, account->length_s)] = rss_bytes;
}

static void take_from_the_end(wire_strip_t *strip, double amount)
{
    for (int i = WIRE_STRIP_BINS - 1; i >= 0; i--) {
        double taken = fmin(amount, strip->seconds[i]);
        strip->seconds[i] -= taken;
        amount -= taken;
    }
}

void account_take_back(account_t *account, double since_s, const amounts_t *amounts, double rss_bytes)
{
    place(account);
    for (amount_t i = 0; i < AMOUNT_COUNT; i++) {
        account->total.of[i] = fmax(0, account->total.of[i] - amounts->of[i]);
        take_from_the_end(&account->amounts[i], amounts->of[i]);
    }
    double demand_s = amounts->of[AMOUNT_CPU] + amounts->of[AMOUNT_CPU_WAIT];
    account->window_demand_s = fmax(0, account->window_demand_s - demand_s);
    // The first bin may also have the peak of what ran just before.
    for (int i = bin_of(account, since_s - account->began_s) + 1; i <= bin_of(account, account->length_s);
         i++)
        account->rss_bytes[i] = rss_bytes;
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

static double read_amount(const account_t *account, amount_t amount, float series[WIRE_STRIP_BINS])
{
    double bin_s = wire_strip_bin_s(account->length_s), sums[WIRE_STRIP_BINS];
    wire_strip_read(&account->amounts[amount], bin_s, sums);
    for (int i = 0; i < WIRE_STRIP_BINS && i * bin_s < account->placed_s; i++)
        series[i] = sums[i] / fmin(bin_s, account->placed_s - i * bin_s);
    return account->total.of[amount];
}

// A remainder too short to stand alone would make a spike, so it joins what came before.
static void finish(account_t *account)
{
    account->placed_s = fmax(0, fmin(account->placed_s, account->length_s - SHORTEST_S));
    place(account);
    if (account->window_s == 0 || account->length_s - account->window_s > WINDOW_S / 2)
        close_window(account);
}

wire_measured_t account_read(const account_t *open_account)
{
    account_t account = *open_account;
    finish(&account);
    wire_measured_t measured = {account.length_s, wire_resources_unknown()};
    wire_resources_t *used = &measured.resources;
    used->cpu_s = read_amount(&account, AMOUNT_CPU, used->series[WIRE_SERIES_CPU]);
    used->cpu_wait_s = read_amount(&account, AMOUNT_CPU_WAIT, used->series[WIRE_SERIES_CPU_WAIT]);
    used->read_bytes = read_amount(&account, AMOUNT_READ, used->series[WIRE_SERIES_READ]);
    used->written_bytes = read_amount(&account, AMOUNT_WRITTEN, used->series[WIRE_SERIES_WRITTEN]);
    used->threads = fmax(round(account.threads), used->cpu_s > 0);
    for (int i = 0; i < WIRE_STRIP_BINS; i++)
        used->series[WIRE_SERIES_RSS][i] = account.rss_bytes[i];
    if (peak_bytes(&account) > 0)
        used->max_rss_bytes = round(peak_bytes(&account));
    double bin_s = wire_strip_bin_s(account.length_s);
    used->mean_load = read_level(&account.load, bin_s, used->series[WIRE_SERIES_LOAD]);
    used->gpu_use = read_level(&account.gpu_use, bin_s, used->series[WIRE_SERIES_GPU_USE]);
    read_level(&account.mpi_wait, bin_s, used->series[WIRE_SERIES_MPI_WAIT]);
    if (!isnan(used->gpu_use)) {
        used->gpu_use = fmin(used->gpu_use, 1);
        used->gpus_used = __builtin_popcountll(account.gpus_worked);
    }
    if (account.gpu_memory_bytes > 0 || !isnan(used->gpu_use))
        used->max_gpu_memory_bytes = account.gpu_memory_bytes;
    return measured;
}
