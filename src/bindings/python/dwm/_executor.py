# SPDX-License-Identifier: MIT
"""dwm.Executor: the part that runs in the caller's thread."""

from __future__ import annotations

import atexit
import concurrent.futures
import functools
import itertools
import operator
import os
import sys
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from types import TracebackType
from typing import Any, TypeVar

from . import _failures
from ._bridge import JobLauncher
from ._definitions import Script, Snapshot
from ._interpreter import run_initializer
from ._launcher import Launcher, Pipes
from ._local import LocalLauncher
from ._manager import Manager
from ._needs import Needs, has_job
from ._pace import Pace
from ._remote import Call, Shared, interpreter_command

T = TypeVar("T")
_Chunk = Future[tuple[list[T], bytes]]

_MOST_PACES = 1000
# A manager's thread keeps it here for as long as it has work.
_managers: weakref.WeakSet[Manager] = weakref.WeakSet()


@atexit.register
def _finish_all() -> None:
    is_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    managers = list(_managers)
    for manager in managers:
        manager.shut_down(cancels=is_interrupted, aborts=is_interrupted)
    for manager in managers:
        manager.join()


def _disown_all() -> None:
    for manager in list(_managers):
        manager.disown()


os.register_at_fork(after_in_child=_disown_all)


def _positive(value: int, name: str) -> int:
    if operator.index(value) < 1:
        raise ValueError(f"{name} must be greater than 0")
    return operator.index(value)


class Executor(concurrent.futures.Executor):
    """Runs calls in other Python interpreters: on all nodes of the Slurm job, or else on this machine.

        with dwm.Executor() as pool:
            results = list(pool.map(f, xs))

    There are at most `max_workers` interpreters; by default as many as fit. Each has `cpus` CPUs, `mem`
    memory ("4G", or a number of MiB) and `gpus` GPUs (or a fraction of one), and first calls
    `initializer(*initargs)`.
    """

    __module__ = "dwm"

    def __init__(self, max_workers: int | None = None, *, initializer: Callable[..., object] | None = None,
                 initargs: Iterable[Any] = (), cpus: int = 1, mem: int | str | None = None,
                 gpus: float = 0) -> None:
        needs = Needs(cpus, mem, gpus)
        is_in_job = has_job()
        # Dask reads this, to know how many calls to have open.
        self._max_workers = needs.room_in_job() if is_in_job else needs.room_here()
        if max_workers is not None:
            self._max_workers = _positive(max_workers, "max_workers")
        self._script = Script()
        self._paces: dict[int, Pace] = {}
        first = None
        if initializer is not None:
            if not callable(initializer):
                raise TypeError("initializer must be a callable")
            snapshot = Snapshot(self._script)
            pieces = snapshot.pickle((run_initializer, (initializer, *initargs), {}))
            first = Call(pieces, snapshot.definitions, Pace())
        pipes = Pipes()
        launcher: Launcher
        if is_in_job:
            launcher = JobLauncher(interpreter_command(), needs, pipes)
        else:
            launcher = LocalLauncher(interpreter_command(), needs, pipes)
        # A job may grow, so there the queue sets the limit.
        most = sys.maxsize if is_in_job and max_workers is None else self._max_workers
        self._manager = Manager(Shared(launcher, first), pipes, most)
        _managers.add(self._manager)
        weakref.finalize(self, self._manager.shut_down).atexit = False

    def _pace_of(self, function: object) -> Pace:
        while isinstance(function, functools.partial):
            function = function.func
        # The key is only a hint, so it need not keep anything alive.
        key = id(getattr(function, "__code__", function))
        if key not in self._paces and len(self._paces) >= _MOST_PACES:
            self._paces.clear()
        return self._paces.get(key) or self._paces.setdefault(key, Pace())

    def _submit(self, snapshot: Snapshot, pace: Pace, call: tuple[Any, ...]) -> Future[Any]:
        try:
            pieces = snapshot.pickle(call)
        except Exception as error:
            self._manager.check_open()
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed
        made = Call(pieces, snapshot.definitions, pace)
        self._manager.add(made)
        return made.future

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        """Schedules `fn(*args, **kwargs)`, with the values that its arguments and globals have now."""
        return self._submit(Snapshot(self._script), self._pace_of(fn), (fn, args, kwargs))

    def map(self, fn: Callable[..., T], *iterables: Iterable[Any], timeout: float | None = None,
            chunksize: int = 1, buffersize: int | None = None) -> Iterator[T]:
        """As the built-in map, with the results in order. All calls are scheduled at once, unless
        `buffersize` limits the chunks whose results have not been taken."""
        chunksize = _positive(chunksize, "chunksize")
        ahead = None if buffersize is None else _positive(buffersize, "buffersize")
        end_s = None if timeout is None else time.monotonic() + timeout
        self._manager.check_open()
        snapshot, items = Snapshot(self._script), zip(*iterables)
        snapshot.define_mapped(fn)
        pace = self._pace_of(fn) if chunksize == 1 else Pace()
        chunks = iter(lambda: list(itertools.islice(items, chunksize)), [])
        unsent = (self._submit(snapshot, pace, (None, (chunk,), None)) for chunk in chunks)
        return _results(deque(itertools.islice(unsent, ahead)), unsent, end_s)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._manager.shut_down(cancels=cancel_futures)
        if wait:
            self._manager.join()

    def __exit__(self, exc_type: type[BaseException] | None, exc_val: BaseException | None,
                 exc_tb: TracebackType | None) -> None:
        if isinstance(exc_val, KeyboardInterrupt):
            self._manager.shut_down(cancels=True, aborts=True)
        self.shutdown()


def _results(futures: deque[_Chunk[T]], unsent: Iterator[_Chunk[T]], end_s: float | None) -> Iterator[T]:
    try:
        while futures:
            results, failure = futures[0].result(None if end_s is None else end_s - time.monotonic())
            futures.popleft()
            if not failure:
                futures.extend(itertools.islice(unsent, 1))
            yield from results
            if failure:
                raise _failures.unpack(failure)
    finally:
        for future in futures:
            future.cancel()
