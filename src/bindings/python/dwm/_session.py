# SPDX-License-Identifier: MIT
"""Joining and leaving the job's other tasks, and the calls that belong to no loop or pool."""

from __future__ import annotations

import array
import contextlib
import signal
import sys
import threading
from typing import Iterator

from ._buffers import Buffer, Pinned, to_bytes
from ._library import call, checked, integer, lib

_took_sigint = False


# Python acts on a signal only between its own instructions, so it could not end a task that waits in libdwm.
def _take_sigint() -> None:
    global _took_sigint
    in_main_thread = threading.current_thread() is threading.main_thread()
    if in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        _took_sigint = True


def _return_sigint() -> None:
    global _took_sigint
    if _took_sigint and signal.getsignal(signal.SIGINT) == signal.SIG_DFL:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    _took_sigint = False


def init() -> None:
    """Collective. With mpi4py, import its MPI first. Until `finalize`, Ctrl-C ends the task at once."""
    # With DWM_TASKS, each rank would get a copy of what is buffered.
    sys.stdout.flush()
    lib.dwm_return_errors(1)
    _take_sigint()
    try:
        call(lib.dwm_init)
    except BaseException:
        _return_sigint()
        raise


def finalize() -> None:
    """Collective. A rank that exits without it fails the run."""
    try:
        call(lib.dwm_finalize)
    finally:
        _return_sigint()


def is_success(exception: BaseException) -> bool:
    return isinstance(exception, SystemExit) and exception.code in (None, 0)


@contextlib.contextmanager
def session() -> Iterator[None]:
    """Calls `init`, and then `finalize` unless the block fails."""
    init()
    try:
        yield
    except BaseException as exception:
        if is_success(exception):
            finalize()
        _return_sigint()
        raise
    finalize()


def rank() -> int:
    """This task's number, from 0."""
    return checked(lib.dwm_rank())


def size() -> int:
    """The number of tasks."""
    return checked(lib.dwm_size())


def leader() -> int:
    """The lowest rank that was alive at the last collective call. Let it print the answer."""
    return checked(lib.dwm_leader())


def bcast(buffer: Buffer, root: int = 0) -> None:
    """Collective. Copies the root's buffer into those of the other ranks, which have the same size."""
    pinned = Pinned(buffer)
    call(lib.dwm_bcast, pinned.memory, pinned.view.nbytes, integer(root, 32, "root"))


def bcast_bytes(data: Buffer, root: int = 0) -> bytes:
    """Collective. Returns the root's data, of any size. That of the other ranks is ignored."""
    copy = bytearray(to_bytes(data) if rank() == root else b"")
    length = array.array("q", [len(copy)])
    bcast(length, root)
    copy = copy or bytearray(length[0])
    bcast(copy, root)
    return bytes(copy)


def progress() -> bool:
    """For long packets: gathers results and brings in the bound. Returns whether the work is over."""
    return call(lib.dwm_progress) > 0


def fileno() -> int:
    """A descriptor that is readable when `progress` has something to do."""
    return call(lib.dwm_fd)
