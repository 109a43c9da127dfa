# SPDX-License-Identifier: MIT
"""Shares a loop or a search among the tasks of a job, each taking work as fast as it can do it.

    with dwm.session():
        with dwm.loop(0, n, repeatable=True) as loop:
            total = loop.sum()
            for i in loop:
                total.value += f(i)
        if dwm.rank() == dwm.leader():
            print(total.value)

Every rank makes the collective calls, in the same order and with the same arguments, and from one thread.

A plain script can instead hand calls to the job's nodes:

    with dwm.Executor() as pool:
        results = list(pool.map(f, xs))
"""

from typing import TYPE_CHECKING

from ._library import Error, abort, error
from ._session import bcast, bcast_bytes, fileno, finalize, init, leader, progress, rank, session, size
from ._work import PACKET_MAX, RESULT_MAX, Loop, Pool, Variable, Work, loop, pool

__all__ = [
    "Error", "Loop", "PACKET_MAX", "Pool", "RESULT_MAX", "Variable", "Work", "abort", "bcast", "bcast_bytes",
    "error", "fileno", "finalize", "init", "leader", "loop", "pool", "progress", "rank", "session", "size",
]

# These are loaded on first use, since they alone need cloudpickle.
if TYPE_CHECKING:
    from ._executor import Executor as Executor  # noqa: F401
    from ._failures import CallError as CallError  # noqa: F401
else:
    def __getattr__(name: str) -> object:
        if name == "Executor":
            from . import _executor
            return _executor.Executor
        if name in ("CallError", "RemoteTraceback"):
            from . import _failures
            return getattr(_failures, name)
        raise AttributeError(f"module 'dwm' has no attribute '{name}'")
