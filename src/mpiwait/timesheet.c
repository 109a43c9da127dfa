// SPDX-License-Identifier: GPL-2.0-or-later
// A thread may leave its CPU far more often than samples are kept. Where some are missing, its time off the
// CPU is divided as in the stretch that is complete. That division, `idle_mpi`, is kept apart for time after
// a tick outside MPI and after one inside, since a rank that yields while it waits is preempted while it
// works.
#include "mpiwait/timesheet.h"

#include <math.h>
#include <stdlib.h>

enum {
    // A program whose own code is a library with large frames is running once it shows this many in a row.
    LIBRARY_TICKS = 8,
};

// A thread that has been off its CPU this long is asleep, rather than between two of many switches.
static const double LONG_IDLE_S = 0.02;
// A switch tells as much as a tick if the thread then stays off its CPU this long.
static const double SAMPLE_IDLE_S = 0.004;

static bool is_mpi(place_t place)
{
    return place >= PLACE_MPI;
}

static int compare_times(const void *left, const void *right)
{
    const point_t *a = left, *b = right;
    return (a->time_s > b->time_s) - (a->time_s < b->time_s);
}

static double idle_between(point_t from, point_t to)
{
    return fmax(0, (to.time_s - from.time_s) - (to.cpu_s - from.cpu_s));
}

// `points` begin with a switch, and none is missing after it.
static void learn_idle(timesheet_t *timesheet, const point_t *points, size_t count, bool tick_is_mpi)
{
    double idle_s[2] = {0}, mpi_s[2] = {0};
    for (size_t i = 0; i + 1 < count; i++) {
        // These two are nothing like the rest of the run.
        if (points[i].place >= PLACE_INIT)
            return;
        if (!points[i].switches) {
            tick_is_mpi = is_mpi(points[i].place);
        } else if (points[i].place != PLACE_UNKNOWN) {
            idle_s[tick_is_mpi] += idle_between(points[i], points[i + 1]);
            mpi_s[tick_is_mpi] += is_mpi(points[i].place) * idle_between(points[i], points[i + 1]);
        }
    }
    for (int side = 0; side < 2; side++)
        if (idle_s[side] > 0) {
            timesheet->idle_mpi[side] = mpi_s[side] / idle_s[side];
            timesheet->knows_idle[side] = true;
        }
}

static void charge(const timesheet_t *timesheet, tally_t *tally, double seconds, place_t place,
                   double mpi_share)
{
    if (!timesheet->is_running)
        return;
    if (place == PLACE_UNKNOWN) {
        tally->unknown_s += seconds;
        return;
    }
    tally->measured_s += seconds;
    tally->wait_s += seconds * mpi_share;
}

// Counts the time off the CPU from the last point up to this one.
static void settle_idle(timesheet_t *timesheet, tally_t *tally, point_t point, bool is_complete)
{
    point_t last = timesheet->last;
    double counted_s = timesheet->settled_s - last.time_s,
           idle_s = fmax(0, idle_between(last, point) - counted_s);
    bool side = is_mpi(timesheet->last_tick.place);
    if (last.switches && (is_complete || counted_s > LONG_IDLE_S))
        charge(timesheet, tally, idle_s, last.place, is_mpi(last.place));
    else if (timesheet->knows_idle[side])
        charge(timesheet, tally, idle_s, PLACE_PROGRAM, timesheet->idle_mpi[side]);
    else
        charge(timesheet, tally, idle_s, timesheet->last_tick.place, side);
    timesheet->settled_s += idle_s;
    tally->samples += timesheet->is_running && last.switches && is_complete && idle_s >= SAMPLE_IDLE_S;
}

static void follow_phase(timesheet_t *timesheet, tally_t *tally, point_t point)
{
    timesheet->has_mpi |= is_mpi(point.place);
    timesheet->has_calls |= point.place == PLACE_MPI_CALL;
    timesheet->has_finalized |= point.place == PLACE_FINALIZE;
    if (!point.switches)
        timesheet->library_ticks = point.place == PLACE_LIBRARY ? timesheet->library_ticks + 1 : 0;
    if (point.place == PLACE_INIT) {
        timesheet->tally = *tally = (tally_t){0};
        timesheet->ready_s = point.time_s;
        timesheet->knows_idle[0] = timesheet->knows_idle[1] = false;
    }
    if (point.place == PLACE_INIT || timesheet->has_finalized) {
        timesheet->is_running = false;
    } else if (point.place == PLACE_PROGRAM || point.place == PLACE_MPI_CALL ||
               timesheet->library_ticks >= LIBRARY_TICKS) {
        timesheet->is_running = true;
    }
}

// Returns the index of the first switch after which none is missing: 0 if none is, even before the points.
static size_t prepare_idle(timesheet_t *timesheet, const point_t *points, size_t count)
{
    bool tick_is_mpi = is_mpi(timesheet->last_tick.place);
    size_t first = 0;
    for (; first < count && !points[first].switches; first++)
        tick_is_mpi = is_mpi(points[first].place);
    if (first == count || points[first].switches == timesheet->switches + 1)
        return 0;
    learn_idle(timesheet, points + first, count - first, tick_is_mpi);
    return first + 1;
}

// Each tick stands for an equal part, so that missing ones do not fall to the first that is there.
static double cpu_per_tick(const timesheet_t *timesheet, const point_t *points, size_t count)
{
    double cpu_s = 0, ticks = 0;
    for (size_t i = 0; i < count; i++)
        if (!points[i].switches) {
            cpu_s = points[i].cpu_s - timesheet->last_tick.cpu_s;
            ticks++;
        }
    return ticks ? fmax(0, cpu_s) / ticks : 0;
}

static double count_work_switches(const timesheet_t *timesheet, const point_t *points, size_t count)
{
    double seen = 0, outside = 0, all = 0;
    for (size_t i = 0; i < count; i++)
        if (points[i].switches) {
            seen++;
            outside += !is_mpi(points[i].place);
            all = (double)(points[i].switches - timesheet->switches);
        }
    return seen ? all * outside / seen : 0;
}

void timesheet_skip(timesheet_t *timesheet, double seconds)
{
    timesheet->skipped_s += seconds;
    timesheet->last = timesheet->last_tick = (point_t){0};
    timesheet->switches = 0;
}

static void fill_skipped(timesheet_t *timesheet, tally_t *tally)
{
    if (timesheet->is_running && tally->measured_s == 0)
        return;
    if (timesheet->is_running) {
        tally->wait_s += timesheet->skipped_s * tally->wait_s / tally->measured_s;
        tally->measured_s += timesheet->skipped_s;
    }
    timesheet->skipped_s = 0;
}

tally_t timesheet_add(timesheet_t *timesheet, point_t *points, size_t count, double time_s, double cpu_s)
{
    qsort(points, count, sizeof *points, compare_times);
    size_t complete_from = prepare_idle(timesheet, points, count);
    double tick_s = cpu_per_tick(timesheet, points, count);
    timesheet->work_switches = count_work_switches(timesheet, points, count);
    tally_t tally = {0};
    for (size_t i = 0; i < count; i++) {
        point_t point = points[i];
        // What is missing before the first sign of MPI_Finalize may have been part of it.
        if (timesheet->last.time_s && (point.place != PLACE_FINALIZE || i >= complete_from))
            settle_idle(timesheet, &tally, point, i >= complete_from);
        follow_phase(timesheet, &tally, point);
        timesheet->last = point;
        timesheet->settled_s = point.time_s;
        if (point.switches) {
            timesheet->switches = point.switches;
        } else {
            timesheet->last_tick = point;
            charge(timesheet, &tally, tick_s, point.place, is_mpi(point.place));
            tally.samples += timesheet->is_running;
        }
    }
    if (timesheet->last.switches && time_s > timesheet->last.time_s) {
        settle_idle(timesheet, &tally, (point_t){.time_s = time_s, .cpu_s = cpu_s}, true);
    }
    fill_skipped(timesheet, &tally);
    tally_add(&timesheet->tally, tally);
    return tally;
}
