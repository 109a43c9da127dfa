# SPDX-License-Identifier: MIT
"""The thread of a pool: it deals the calls, and starts and ends interpreters."""

from __future__ import annotations

import signal
import sys
import threading
import time
from concurrent.futures import BrokenExecutor

from ._launcher import Pipes
from ._pace import AHEAD_S, MOST_AHEAD
from ._remote import Call, Remote, Shared, State

# What an interpreter holds at most. A call's load is its part of that, by its time and by its size.
_FULL_LOAD = 16 * MOST_AHEAD
_BYTES_PER_LOAD = (1 << 20) // _FULL_LOAD
_TICK_S = 0.05
# A call that takes so long is not like those before it, and others must not wait behind it.
_RECALL_S = 4 * AHEAD_S
# So many may be starting, or three times as many as have started. Short work ends before all CPUs have one.
_FIRST_WAVE = 32
_MOST_FAILED_STARTS = 3
# While other work waits, one busy interpreter gives way in each turn. To start it anew then costs at most a
# twentieth of its life.
_TURN_S = 1
_START_UPS_PER_LIFE = 20


class Manager:
    def __init__(self, shared: Shared, pipes: Pipes, max_workers: int) -> None:
        self._shared = shared
        self._waiting = shared.waiting
        self._launcher = shared.launcher
        self._pipes = pipes
        self._max_workers = max_workers
        self._remotes: list[Remote] = []
        self._failed_starts = 0
        self._why_unable = ""
        self._turn_s = 0.0
        # The callers' threads share the rest. A signal's handler or a finalizer may come in on any of them.
        self._lock = threading.RLock()
        self._thread: threading.Thread | None = None
        self._is_woken = self._is_closing = self._is_aborted = False
        self._broken: BaseException | None = None
        self._ended = threading.Event()

    # For any thread.

    def add(self, call: Call) -> None:
        with self._lock:
            self.check_open()
            self._waiting.append(call)
            if not self._thread:
                self._thread = threading.Thread(target=self._run, name="dwm.Executor", daemon=True)
                self._thread.start()
            self._wake()

    def check_open(self) -> None:
        if self._broken:
            raise self._failure()
        if self._is_closing:
            raise RuntimeError("cannot schedule new futures after shutdown")

    def _wake(self) -> None:
        if not self._is_woken and not self._ended.is_set():
            self._is_woken = True
            self._pipes.wake()

    def shut_down(self, cancels: bool = False, aborts: bool = False) -> None:
        """`aborts` ends the calls that are running too."""
        with self._lock:
            self._is_closing = True
            self._is_aborted |= aborts
        if cancels:
            for call in self._waiting.copy():
                call.future.cancel()
        with self._lock:
            if not self._thread:
                self._end()
            self._wake()

    def join(self) -> None:
        if threading.current_thread() is self._thread:
            return
        try:
            self._ended.wait()
        except KeyboardInterrupt:
            self.shut_down(cancels=True, aborts=True)
            self._ended.wait()
            raise

    def disown(self) -> None:
        """In a forked child, whose copies of the pipes would keep the interpreters from seeing their ends."""
        self._lock, self._ended, self._thread = threading.RLock(), threading.Event(), None
        self._broken = RuntimeError("this pool belongs to the process that this one was forked from")
        self._waiting.clear()
        self._end()

    def _end(self) -> None:
        self._ended.set()
        self._pipes.close_all()

    def _failure(self) -> BrokenExecutor:
        assert self._broken
        is_known = isinstance(self._broken, BrokenExecutor)
        failure = BrokenExecutor(str(self._broken) if is_known else f"the pool has failed: {self._broken!r}")
        failure.__cause__ = self._broken.__cause__ if is_known else self._broken
        return failure

    # The pool's own thread.

    def _run(self) -> None:
        # A script may have restored SIGPIPE's default, and an interpreter may die while it is written to.
        if signal.getsignal(signal.SIGPIPE) != signal.SIG_IGN:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
        try:
            while self._step():
                pass
        except BaseException as error:
            with self._lock:
                self._broken = error
        try:
            self._launcher.close()
            self._fail_all()
        finally:
            with self._lock:
                self._end()

    def _fail_all(self) -> None:
        for remote in self._remotes:
            if remote.state is State.SERVING:
                self._waiting.extend(remote.calls)
        self._remotes.clear()
        while self._waiting:
            call = self._waiting.popleft()
            if call.is_running or call.future.set_running_or_notify_cancel():
                call.future.set_exception(self._failure())

    def _step(self) -> bool:
        self._is_woken = False
        if self._is_aborted:
            raise BrokenExecutor("the pool was interrupted")
        # Read first: a call may be added until it is set.
        is_closing = self._is_closing
        self._drop_ended()
        now_s = time.monotonic()
        serving = [each for each in self._remotes if each.state is State.SERVING and not each.is_dismissed]
        self._deal(self._give_way(serving, now_s), now_s)
        self._recall(serving, now_s)
        self._resize()
        is_busy = bool(self._waiting) or any(each.calls for each in serving)
        if is_closing and not is_busy:
            for remote in self._remotes:
                remote.dismiss()
            if not self._remotes:
                return False
        self._launcher.wait(_TICK_S if is_busy or self._launcher.is_crowded and serving else None)
        return True

    def _drop_ended(self) -> None:
        for remote in [each for each in self._remotes if each.has_ended]:
            self._remotes.remove(remote)
            if remote.why_unable:
                self._failed_starts += 1
                self._why_unable = f"cannot start an interpreter: {remote.why_unable}"
                if self._failed_starts == _MOST_FAILED_STARTS and self._remotes:
                    print(f"dwm: {self._why_unable}; the pool goes on with those it has", file=sys.stderr)
            elif remote.state is State.SERVING:
                self._failed_starts = 0
        if self._failed_starts >= _MOST_FAILED_STARTS and not self._remotes:
            raise BrokenExecutor(self._why_unable)

    def _give_way(self, serving: list[Remote], now_s: float) -> list[Remote]:
        """Ends interpreters while other work waits for their room. Returns those that may have more calls."""
        if not self._launcher.is_crowded:
            self._turn_s = now_s + _TURN_S
            return serving
        staying = []
        for remote in serving:
            age_s = now_s - remote.started_s
            has_turn = now_s >= self._turn_s and age_s > max(_TURN_S, _START_UPS_PER_LIFE * remote.start_up_s)
            if not remote.calls and (has_turn or now_s - remote.since_s > min(remote.start_up_s, _TURN_S)):
                remote.dismiss()
                self._turn_s = now_s + _TURN_S
            elif not has_turn:
                staying.append(remote)
        return staying

    def _next_call(self) -> Call | None:
        while self._waiting:
            call = self._waiting[0]
            if not call.future.cancelled():
                return call
            self._waiting.popleft().future.set_running_or_notify_cancel()
        return None

    def _deal(self, serving: list[Remote], now_s: float) -> None:
        if not (first := self._next_call()):
            return
        hungry = [each for each in serving if each.load <= _FULL_LOAD // 2 and not each.is_recalled]
        pace = first.pace
        hungry.sort(key=lambda each: (bool(each.calls), pace.mean_s(each.node), -each.speed))
        share = -(-len(self._waiting) // max(1, len(serving)))
        for remote in hungry:
            if not (first := self._next_call()):
                return
            pace = first.pace
            busy = ((each.node, now_s - each.since_s) for each in serving
                    if each.calls and each.calls[0].pace is pace)
            if not pace.is_too_slow(remote.node, len(self._waiting), busy):
                self._fill(remote, share)

    def _fill(self, remote: Remote, most: int) -> None:
        calls: list[Call] = []
        load, pace, by_time = remote.load, None, 0
        while len(calls) < most and self._waiting:
            call = self._waiting[0]
            if call.pace is not pace:
                pace, by_time = call.pace, _FULL_LOAD // call.pace.depth(remote.node)
            call.load = max(by_time, call.size // _BYTES_PER_LOAD)
            if load and load + call.load > _FULL_LOAD:
                break
            self._waiting.popleft()
            if call.is_running or call.future.set_running_or_notify_cancel():
                call.is_running = True
                calls.append(call)
                load += call.load
        if calls:
            remote.send(calls)

    def _recall(self, serving: list[Remote], now_s: float) -> None:
        for remote in serving:
            if len(remote.calls) > 1 and not remote.is_recalled and now_s - remote.since_s > _RECALL_S:
                remote.calls[0].pace.forget()
                remote.recall()

    def _resize(self) -> None:
        coming = [each for each in self._remotes if each.state is not State.SERVING and not each.is_dismissed]
        queued = [each for each in coming if each.state is State.QUEUED]
        lacking = len(self._waiting) - len(coming)
        for remote in queued[max(0, len(queued) + lacking):]:
            remote.dismiss()
        if lacking <= 0 or self._failed_starts >= _MOST_FAILED_STARTS:
            return
        if any(each.state is State.SERVING and not each.calls and not each.is_dismissed
               for each in self._remotes):
            return
        count = len(self._remotes)
        booted = sum(each.state > State.BOOTING for each in self._remotes)
        started = sum(each.state > State.QUEUED for each in self._remotes)
        most = min(count + lacking, self._max_workers, self._launcher.most(started),
                   booted + max(_FIRST_WAVE, 3 * booted))
        for _ in range(most - count):
            self._remotes.append(Remote(self._shared))
            self._launcher.start(self._remotes[-1])
