# SPDX-License-Identifier: GPL-2.0-or-later
"""usage: python-calls.py dwm|process|mpi SECONDS

Prints how many empty calls a second a warm pool of two interpreters makes: with submit, and with map.
"""
import os
import sys
import time

BATCH = 5000


def empty(x):
    return x


def who(_):
    time.sleep(0.05)
    return os.uname().nodename, os.getpid()


def open_pool(kind):
    if kind == "dwm":
        from dwm import Executor
    elif kind == "mpi":
        from mpi4py.futures import MPIPoolExecutor as Executor
    else:
        from concurrent.futures import ProcessPoolExecutor as Executor
    return Executor(max_workers=2)


def with_submit(pool):
    return [future.result() for future in [pool.submit(empty, x) for x in range(BATCH)]]


def with_map(pool):
    return list(pool.map(empty, range(BATCH)))


def rate(pool, run, seconds):
    calls, began_s = 0, time.monotonic()
    while time.monotonic() - began_s < seconds:
        if run(pool) != list(range(BATCH)):
            sys.exit("the results are wrong")
        calls += BATCH
    return round(calls / (time.monotonic() - began_s))


def main(kind, seconds):
    with open_pool(kind) as pool:
        if not any(len(set(pool.map(who, range(4)))) == 2 for _ in range(100)):
            sys.exit("the pool does not have two interpreters")
        print(*(rate(pool, run, float(seconds)) for run in (with_submit, with_map)))


if __name__ == "__main__":
    main(*sys.argv[1:])
