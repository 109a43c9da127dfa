#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints a seeded history of jobs, as sacct -X -P would."""
import argparse
import math
import random
import time
from dataclasses import dataclass

BEGINNING = 1_700_000_000
DAY_S = 86400
USUAL_LIMITS_S = [60 * minutes for minutes in (1, 10, 30, 60, 120, 240, 480, 720, 1440, 2880, 5760, 10080)]


@dataclass(frozen=True)
class Shape:
    share: float  # of the submissions
    nodes: tuple[int, ...]
    cpus: tuple[int, ...]  # on each node
    batch: float  # how many such jobs a user submits at once, on average


@dataclass(frozen=True)
class Mix:
    shapes: tuple[Shape, ...]
    median_s: float
    sigma: float
    longest_s: float


MIXES = {
    # For nodes of 16 and of 64 CPUs.
    "serial": Mix(
        (
            Shape(0.35, (1,), (1,), 8),
            Shape(0.30, (1,), (2, 4, 4, 8), 4),
            Shape(0.12, (1,), (24, 32, 48), 2),
            Shape(0.15, (1,), (16, 16, 64), 2),
            Shape(0.08, (2, 2, 4, 8), (8, 16), 1),
        ),
        2 * 3600, 1.5, 3 * DAY_S,
    ),
    # For nodes of 32 CPUs.
    "parallel": Mix(
        (
            Shape(0.10, (1,), (1,), 4),
            Shape(0.15, (1,), (4, 8, 16), 2),
            Shape(0.20, (1,), (32,), 2),
            Shape(0.55, (2, 2, 4, 4, 6, 8, 8, 12, 16, 32), (32,), 1.5),
        ),
        3600, 1.4, DAY_S,
    ),
    # For a thousand nodes of 32 CPUs or more.
    "large": Mix(
        (
            Shape(0.40, (1,), (1,), 20),
            Shape(0.30, (1,), (2, 4, 8, 16), 6),
            Shape(0.18, (1,), (32,), 2),
            Shape(0.12, (2, 2, 2, 4, 4, 4, 8, 8, 16, 16, 32, 128), (32,), 1),
        ),
        3600, 1.5, 2 * DAY_S,
    ),
    # For nodes of 4 and of 8 CPUs, and a few minutes.
    "brief": Mix(
        (
            Shape(0.35, (1,), (1,), 2),
            Shape(0.30, (1,), (2, 3), 1),
            Shape(0.20, (1,), (4, 8), 1),
            Shape(0.15, (2, 3), (2, 4), 1),
        ),
        7, 0.5, 20,
    ),
}


@dataclass
class Job:
    submit_s: float
    elapsed_s: int
    limit_s: int
    nodes: int
    cpus: int


def draw_batch(rng: random.Random, mix: Mix, at_s: float) -> list[Job]:
    """Jobs of one shape and one limit, whose times are alike."""
    (shape,) = rng.choices(mix.shapes, [shape.share for shape in mix.shapes])
    nodes = rng.choice(shape.nodes)
    cpus = nodes * rng.choice(shape.cpus)
    typical_s = min(rng.lognormvariate(math.log(mix.median_s), mix.sigma), mix.longest_s)
    asked_s = typical_s * rng.uniform(2, 6)
    limit_s = next((limit for limit in USUAL_LIMITS_S if limit >= asked_s), USUAL_LIMITS_S[-1])
    jobs: list[Job] = []
    while not jobs or rng.random() > 1 / shape.batch:
        jobs.append(Job(at_s, math.ceil(typical_s * rng.uniform(0.7, 1.3)), limit_s, nodes, cpus))
    return jobs


def draw_jobs(rng: random.Random, mix: Mix, count: int, busy_cpus: float) -> list[Job]:
    """Submissions come at random, and over days three times as often at noon as at midnight."""
    jobs: list[Job] = []
    at_s = 0.0
    while len(jobs) < count:
        at_s += rng.expovariate(1)
        jobs += draw_batch(rng, mix, at_s)
    del jobs[count:]
    span_s = sum(job.elapsed_s * job.cpus for job in jobs) / busy_cpus
    for job in jobs:
        job.submit_s *= span_s / at_s
        if span_s > DAY_S:
            job.submit_s += DAY_S / (4 * math.pi) * math.sin(2 * math.pi * job.submit_s / DAY_S)
    return jobs


def duration(seconds: int) -> str:
    days = f"{seconds // DAY_S}-" if seconds >= DAY_S else ""
    return f"{days}{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mix", choices=MIXES)
    parser.add_argument("jobs", type=int)
    parser.add_argument("busy_cpus", type=float, help="how many CPUs the jobs keep busy, on average")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    print("JobID|Submit|Elapsed|Timelimit|NNodes|NCPUS")
    jobs = draw_jobs(random.Random(args.seed), MIXES[args.mix], args.jobs, args.busy_cpus)
    for number, job in enumerate(jobs, 1):
        submit = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(BEGINNING + job.submit_s))
        print(f"{number}|{submit}|{duration(job.elapsed_s)}|{duration(job.limit_s)}|{job.nodes}|{job.cpus}")


if __name__ == "__main__":
    main()
