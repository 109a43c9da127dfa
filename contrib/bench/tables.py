# SPDX-License-Identifier: GPL-2.0-or-later
"""Turns what each benchmark prints into the cells of its tables in docs/benchmarks.md."""
import re
from collections.abc import Callable, Iterator

Rows = list[list[str]]
# For each table: how its header begins, the first column of figures, and the rows.
Tables = Iterator[tuple[str, int, Rows]]


def grep(output: str, pattern: str) -> Rows:
    """The groups of each match at a line's start. In the pattern, # is a figure, and spaces may repeat."""
    pattern = pattern.replace(" ", " +").replace("#", r"([-+]?[\d.]+%?|-|sat\.)")
    rows = [list(match.groups()) for match in re.finditer("^ *" + pattern, output, re.M)]
    if not rows:
        raise ValueError(f"no line of its output matches {pattern}")
    return rows


def columns(rows: Rows, height: int) -> Rows:
    """For figures that were printed column by column."""
    return [[cell for row in rows[top::height] for cell in row] for top in range(height)]


def farm(output: str) -> Tables:
    rows = grep(output, r"(?:equal|lognormal|long) \S+ #")
    yield "| Time ÷ ideal, median of the seeds |", 1, columns([[f"{float(row[0]):.2f}"] for row in rows], 5)
    rounds = grep(output, "(?:sleeping|computing) #")
    yield "| One round of 16 commands |", 1, [[f"{float(row[0]):.2f}"] for row in rounds]


def farm_rate(output: str) -> Tables:
    _, (rate, ratio), (slow, _), _, (_, growth) = grep(output, r"\S.* # a second # x")
    yield "| `/bin/true` |", 1, [
        [f"{int(rate):,} a second: {ratio} × `xargs -P2`, and {int(rate) / int(slow):.0f} × `parallel -j2`"],
        [growth],
        grep(output, r"A million commands: (\d+ MiB)")[0],
    ]


def python_calls(output: str) -> Tables:
    rows = grep(output, r"\S*Executor\D*? # #$")
    yield "| Empty calls a second |", 1, [[f"{int(rate):,}" for rate in row] for row in rows]


def pipeline(output: str) -> Tables:
    rows = grep(output, r"\d+ samples \w+ #")
    yield "| The pipeline's time ÷ its lower bound |", 1, columns(rows, 4)


def exec_latency(output: str) -> Tables:
    ((own, peer, ratio),) = grep(output, "exec # ms, srun # ms, ratio #")
    yield "| One call, median |", 1, [[f"{own} ms", f"{peer} ms", ratio]]


def queue_size(output: str) -> Tables:
    yield "| A million commands in |", 1, grep(output, "(?:chain|fan|layers) # # # # #")


def start_up(output: str) -> Tables:
    rows = grep(output, r"(?:later run|loop) # s, \w+ # s, ratio #")
    yield "| Start-up |", 1, [[f"{own} s", f"{peer} s", f"{float(ratio):.2f}"] for own, peer, ratio in rows]


def speculate(output: str) -> Tables:
    rows = grep(output, r"[A-Z]\D*? # # # x")
    yield "| A command under `--speculate` |", 1, [
        [*times, counts[2]] for times, counts in zip(rows[:4], rows[4:])
    ]


def faults(output: str) -> Tables:
    yield "| Repeatable work |", 1, grep(output, "# runs lost a task and # a node.*; # were")


def farm_faults(output: str) -> Tables:
    ((runs, resumed, wrong),) = grep(output, "# runs, of which # lost.*; # were")
    yield "| Commands |", 1, [[str(int(runs) - int(resumed)), resumed, wrong]]


def job_faults(output: str) -> Tables:
    yield "| Commands come from |", 1, grep(output, "(?:exec|run|submit) # # # #$")


def shrink(output: str) -> Tables:
    yield "| Node-seconds, if", 1, grep(output, "(?:first|last) # # # # # #$")


def placement(output: str) -> Tables:
    dwm, stock, weight = grep(output, "(?:DWM|stock|Weight=) # #")
    yield "| Time ÷ that on the best nodes |", 1, [
        [f"{float(ratio):.2f}" for ratio in row] for row in (dwm, weight, stock)
    ]
    yield "| Owners | Mean error |", 1, grep(
        output, r"usable speed.* error #, bias \S+, worst #; (\d+ of \d+)"
    )


def workloads(output: str) -> Tables:
    rows = grep(output, "all - - - # # - - - - # # # #")
    yield "| Turnaround ÷ stock, over all cases |", 1, [[f"{float(r):.2f}" for r in row] for row in rows]


def replay(output: str) -> Tables:
    yield "| Mean, s | Real wait |", 1, grep(output, "(?:stock|dwm) # # # # #")
    yield "| A million jobs, at a load of |", 1, grep(output, r"\d+% # # ")


def unmodified(output: str) -> Tables:
    rows = grep(output, r"(?:lockstep|serial) (?:DWM|stock) # # (\d+ of \d+)")
    yield "| Time ÷ that on the best choice |", 1, [
        [f"{float(mean):.2f}", f"{float(worst):.2f}", within] for mean, worst, within in rows
    ]


def advice(output: str) -> Tables:
    rows = grep(output, r"(?:right cause|slower for following it|predictions within 15%): (.*)")
    yield "| Verdicts | Result |", 1, rows


def mpi_wait(output: str) -> Tables:
    yield "| Time in MPI |", 1, [row[::-1] for row in grep(output, "worst error # points in # cases")]


def watching(output: str) -> Tables:
    yield "| Watching |", 1, grep(output, r"\S.*? [\d.]+ [\d.]+ # ([\d.]+%)$")
    yield "| The watchers' memory |", 1, grep(output, r"watchers' memory: (\d+ KiB).*, (\d+ KiB).*ratio #")


def shared(output: str) -> Tables:
    sides = [grep(output, side + r" \w+ \w+ # # # # #") for side in ("stock", "dwm")]
    yield "| Owners | Nodes |", 2, [
        [side[case][figure] for figure in (0, 2, 3) for side in sides] for case in (0, 1, 6, 2, 3, 4, 5)
    ]


def rates(output: str) -> Tables:
    yield "| Time ÷ ideal | One node |", 1, columns(
        [[f"{float(r[0]):.2f}"] for r in grep(output, r"\d node.* #$")], 3
    )


def limits(output: str) -> Tables:
    yield "| | Missed |", 1, grep(output, r"\w+ (\d+ of \d+) jobs.* for (\d+ s)")


def model(output: str) -> Tables:
    rows = grep(output, r"\S+ # # # # # # #$")
    yield "| System, flits × bytes |", 1, [
        [re.sub(r"^[-+](?=0\.0%)", "", cell).replace("-", "−") for cell in row] for row in rows
    ]


def network(output: str) -> Tables:
    runs = grep(output, r"\S.* ([ab]\d\S*) # s, of which")
    rows = [[f"{s} s on {nodes.replace(',', ', ')}"] for nodes, s in runs]
    yield "| Program |", 1, [sum(rows[:3], []), sum(rows[3:], [])]


def bcast(output: str) -> Tables:
    blocks, interleaved, uniform, small, unshaped = (
        [re.sub(r"^[\d.]+", lambda s: f"{float(s[0]):.3g}", cell) for cell in row]
        for row in grep(output, r"\w+, \d+ bytes" + r" ([\d.]+(?: \(\S+\))?)" * 4)
    )
    yield "| Seconds | `sdwm bcast` |", 1, [blocks, interleaved, uniform, unshaped, small]


def placement_agent(output: str) -> Tables:
    rows = grep(output, r"\S.*? (\w+) s (\w+) s #x$")
    yield "| Hardship |", 1, [[f"{first} s", f"{true} s", share] for first, true, share in rows]
    yield "| Work lost |", 1, grep(output, "In that first minute the long job lost #")
    yield "| CPU time between benchmarks", 1, [
        [f"{float(row[0]):.2f}%"] for row in grep(output, r"\S.* # #$")
    ]


def kernels(output: str) -> Tables:
    rows = grep(output, r"[a-z-]+ #" + r" # \(#\)" * 4)
    yield "| Time ÷ ideal | Ideal, s |", 1, [
        [f"{float(row[0]):.0f}", *(f"{float(a):.2f} ({float(b):.2f})" for a, b in zip(row[1::2], row[2::2]))]
        for row in rows
    ]


def packets(output: str) -> Tables:
    pool, repeatable, worker, empty, items, allreduce = (
        float(row[0]) for row in grep(output, r"\S.* # # x MPI")
    )
    yield "| | DWM | MPI | Target |", 1, [
        [f"{pool:.1f} million; repeatable, {repeatable:.1f}", f"{worker:.1f} million, master-worker"],
        [f"{empty:.2f} ms", f"{allreduce:.2f} ms, `MPI_Allreduce`"],
        [f"{items:.1f} ms"],
    ]


def effort(output: str) -> Tables:
    yield "| Kernel | Sequential statements |", 0, grep(output, r"\| (`\w+`)" + r" \| #" * 7)


def brokers(output: str) -> Tables:
    yield "| The tasks sleep |", 2, [
        [f"{float(cpu):.2f}", f"{float(wakes):.0f}", mib]
        for cpu, wakes, mib in grep(output, ".* (?:root|node) # # #$")
    ]
    yield "| Median of 100, ms |", 1, [
        [f"{float(ms):.0f}" for ms in row[:3]] for row in grep(output, ".* # # # #$")
    ]


def simulate(output: str) -> Tables:
    yield "| Case | | Equal split | Guided | Counter |", 2, grep(output, r"\w+ # # # # #$")
    yield "| Case | | Equal split | Guided | DWM |", 2, [
        [split.strip("-"), guided.strip("-"), dwm, f"{round(int(rate), -2):,}", busy, f"{float(cpu):.1f}"]
        for split, guided, dwm, rate, busy, cpu in grep(output, r"\w+ # # # # # #$")
    ]


def scale(output: str) -> Tables:
    yield "| Case | Cluster and job |", 2, grep(output, r"\S+ \d+ \d+ # [\d.]+ to")


def reports(output: str) -> Tables:
    (_, _, munged, joining, _), (_, _, _, steady, stock) = grep(output, "(?:joining|steady) # # # # #")
    yield "| slurmctld and munged together |", 1, [
        [f"{float(steady):.1f}% of a core; stock, with no reports, {float(stock):.1f}%"],
        [f"{float(joining):.0f}% of a core, with {float(munged):.0f}% in munged"],
        [grep(output, "after 20 jobs # # #")[0][2] + " bytes a node"],
    ]


def memory(output: str) -> Tables:
    rows = grep(output, "# # # # #$")
    yield "| Allocations |", 0, [[f"{int(cell):,}" for cell in row[:3]] for row in (rows[0], *rows[1::2])]


def questions(output: str) -> Tables:
    yield "| With 100,000 jobs |", 1, [[figure] for figure in grep(output, r"\d+ # # # # ")[0]]


TABLES: dict[str, Callable[[str], Tables]] = {
    read.__name__.replace("_", "-"): read
    for read in (
        farm,
        farm_rate,
        python_calls,
        pipeline,
        queue_size,
        exec_latency,
        start_up,
        speculate,
        faults,
        farm_faults,
        job_faults,
        shrink,
        placement,
        workloads,
        replay,
        unmodified,
        advice,
        mpi_wait,
        watching,
        shared,
        rates,
        limits,
        model,
        network,
        bcast,
        placement_agent,
        kernels,
        packets,
        effort,
        brokers,
        simulate,
        scale,
        questions,
        reports,
        memory,
    )
}
