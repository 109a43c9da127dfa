# SPDX-License-Identifier: MIT
"""What each interpreter needs, and how many of them this job or this machine holds."""

from __future__ import annotations

import glob
import math
import operator
import os
import re


def _read_mem_mib(mem: int | str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(?:I?B)?)?", str(mem).strip().upper())
    mem_mib = math.ceil(float(match[1]) * 1024.0 ** ("KMGT".index(match[2] or "M") - 1)) if match else 0
    if not 0 < mem_mib < 1 << 27:
        raise ValueError(f"mem is {mem!r}; give a size such as '500M' or '4G', or a number of MiB")
    return mem_mib


def _is_asked_to_stay_here() -> bool:
    value = os.environ.get("DWM_LOCAL", "")
    if value not in ("", "0", "1"):
        raise ValueError(f'DWM_LOCAL takes 1 or 0, not "{value}"')
    return value == "1"


def has_job() -> bool:
    return not _is_asked_to_stay_here() and bool(os.environ.get("SLURM_JOB_ID"))


def _cpus_here() -> int:
    """Not every cluster binds a job to its CPUs."""
    cpus, of_job = len(os.sched_getaffinity(0)), os.environ.get("SLURM_CPUS_ON_NODE", "")
    return min(cpus, int(of_job)) if of_job.isdecimal() else cpus


class Needs:
    def __init__(self, cpus: int, mem: int | str | None, gpus: float) -> None:
        self.cpus = operator.index(cpus)
        self.mem_mib = 0 if mem is None else _read_mem_mib(mem)
        self.gpus = float(gpus)
        if self.cpus < 1:
            raise ValueError(f"cpus is {cpus}; give a whole number from 1 up")
        if not (0.001 <= self.gpus < 1 or self.gpus >= 0 and self.gpus.is_integer()):
            raise ValueError(f"gpus is {gpus}; give a whole number, or a fraction of one GPU such as 0.25")

    def options(self) -> list[str]:
        """For sdwm."""
        options = [f"--cpus-per-task={self.cpus}"]
        if self.mem_mib:
            options.append(f"--mem={self.mem_mib}")
        if self.gpus:
            options.append(f"--gpus={self.gpus:.9f}")
        return options

    def room_in_job(self) -> int:
        """By CPUs alone. The brokers know better, but are not asked before there is work."""
        nodes = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_JOB_CPUS_PER_NODE", ""))
        return max(1, sum(int(cpus) // self.cpus * int(count or 1) for cpus, count in nodes))

    def room_here(self) -> int:
        room = _cpus_here() // self.cpus
        if self.mem_mib:
            room = min(room, (os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20) // self.mem_mib)
        if shares := self.gpu_shares_here():
            room = min(room, len(shares))
        return max(1, room)

    def gpu_shares_here(self) -> list[str]:
        """A value of CUDA_VISIBLE_DEVICES for each interpreter that this machine's GPUs hold."""
        if not self.gpus:
            return []
        present = ",".join(map(str, range(len(glob.glob("/dev/nvidia[0-9]*")))))
        devices = [device for device in os.environ.get("CUDA_VISIBLE_DEVICES", present).split(",") if device]
        if self.gpus < 1:
            return devices * int(1 / self.gpus + 1e-6)
        each = int(self.gpus)
        return [",".join(devices[first:first + each]) for first in range(0, len(devices) - each + 1, each)]
