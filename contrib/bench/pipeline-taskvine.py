# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the plan of contrib/bench/pipeline with TaskVine, inside an allocation.

The manager has no name, so it tells no catalog server of itself, and the workers call it directly. The
commands use the shared folder, as those of the other drivers do, so TaskVine moves no files.
"""
import importlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

STAGES = 3
PATIENCE_S = 60


def main() -> int:
    vine = importlib.import_module("ndcctools.taskvine")
    plan = [line.split() for line in Path("plan").read_text().splitlines()]
    here = Path.cwd()
    manager = vine.Manager(port=0, run_info_path="/tmp/vine-run-info")
    # Of the free workers, the one that has been fastest so far.
    manager.set_scheduler("time")
    worker = [f"{sys.prefix}/bin/vine_worker", "--cores=1", "--memory=1000", "--disk=1000", "--single-shot"]
    step = subprocess.Popen(["srun", "--dwm=off", *worker, socket.gethostname(), str(manager.port)])
    places: dict[int, tuple[int, int]] = {}

    def submit(sample: int, stage: int) -> None:
        task = vine.Task(f"exec {here}/burn {plan[sample][stage]} >{here}/out/{sample + 1}.{stage + 1}")
        task.set_cores(1)
        # The longest chain first.
        task.set_priority(STAGES - stage)
        places[manager.submit(task)] = sample, stage

    deadline = time.monotonic() + PATIENCE_S
    while manager.stats.workers_idle < int(os.environ["SLURM_NTASKS"]):
        if time.monotonic() > deadline:
            sys.exit("the workers have not come")
        manager.wait(1)
    began = time.monotonic()
    for first in range(len(plan)):
        submit(first, 0)
    while places:
        if not (task := manager.wait(5)):
            continue
        if not task.successful():
            sys.exit(f"{task.command}: {task.result}")
        sample, stage = places.pop(task.id)
        if stage + 1 < STAGES:
            submit(sample, stage + 1)
    Path("own-seconds").write_text(f"{time.monotonic() - began:.3f}\n")
    step.terminate()
    step.wait()
    return 0


if __name__ == "__main__":
    sys.exit(main())
