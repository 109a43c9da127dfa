# SPDX-License-Identifier: GPL-2.0-or-later
"""The twin of lockstep.c for mpi4py, which loads MPI only after some work of its own.

usage: lockstep.py [iterations=100] [work_us=10000] [uneven=1] [heavy=0]
"""
import importlib
import socket
import sys
import time


def work(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))


def main() -> None:
    options = {"iterations": 100.0, "work_us": 10000.0, "uneven": 1.0, "heavy": 0.0}
    options.update((key, float(value)) for key, value in (word.split("=") for word in sys.argv[1:]))
    work(0.1)
    world = importlib.import_module("mpi4py.MPI").COMM_WORLD
    work_s = options["work_us"] / 1e6 * (options["uneven"] if world.rank == options["heavy"] else 1)
    began_s, mpi_s = time.monotonic(), 0.0
    for _ in range(int(options["iterations"])):
        work(work_s)
        entered_s = time.monotonic()
        world.allreduce(1)
        mpi_s += time.monotonic() - entered_s
    all_s = time.monotonic() - began_s
    print(f"rank {world.rank} on {socket.gethostname()}: {mpi_s:.3f} of {all_s:.3f} s in MPI, "
          f"share {mpi_s / all_s:.3f}\n", end="")


main()
