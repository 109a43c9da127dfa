# SPDX-License-Identifier: MIT
"""The script's side of one interpreter: the calls that it holds, and their outcomes."""

from __future__ import annotations

import enum
import os
import pickle
import subprocess
import sys
import time
from collections import deque
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from . import _failures
from ._definitions import Definition
from ._failures import CallError
from ._launcher import STDERR, STDOUT, Launcher
from ._output import Printer
from ._pace import Pace
from ._protocol import (CALL, DEFINE, MARKER_BYTES, PRINTED, READY, RECALL, REQUEST, RESULT, RETURNED, USE,
                        Buffer, Decoder)

# A call that was running in so many lost interpreters may be what takes their nodes down.
_MOST_LOSSES = 3


def interpreter_command() -> list[str]:
    """It runs the first line of its input. The last word is for those who look at `ps` or `sdwm status`."""
    flags: list[str] = getattr(subprocess, "_args_from_interpreter_flags", list)()
    return [sys.executable, *(flag for flag in flags if flag != "-i"), "-c", "exec(input())", "dwm.Executor"]


class Call:
    __slots__ = ("future", "pieces", "size", "definitions", "pace", "is_running", "load", "losses")

    def __init__(self, pieces: list[bytes], definitions: tuple[Definition, ...], pace: Pace) -> None:
        self.future: Future[Any] = Future()
        self.pieces = pieces
        self.size = sum(map(len, pieces))
        self.definitions = definitions
        self.pace = pace
        self.is_running = False
        self.load = self.losses = 0


class Shared:
    """What all interpreters of a pool have in common."""

    def __init__(self, launcher: Launcher, initializer: Call | None) -> None:
        self.launcher = launcher
        self.initializer = initializer
        self.waiting: deque[Call] = deque()
        # No text in UTF-8 has the first byte, so printed text is never held back for a marker's beginning.
        self.marker = b"\xf8" + os.urandom(MARKER_BYTES - 1)
        home = os.path.dirname(os.path.dirname(__file__))
        path = [os.path.abspath(folder) for folder in [*sys.path, home] if isinstance(folder, str)]
        self.first_line = (
            f"import sys; sys.path[:], sys.argv[:] = {path!a}, {list(map(str, sys.argv))!a}; "
            f"from dwm._interpreter import serve; serve({self.marker!r})\n").encode()


class State(enum.IntEnum):
    QUEUED = 0
    BOOTING = 1
    INITIALIZING = 2
    SERVING = 3


class Remote:
    def __init__(self, shared: Shared) -> None:
        self.state = State.QUEUED
        self.node = ""
        self.speed = 1.0
        # In the order in which it runs them, and the sum of their loads.
        self.calls: deque[Call] = deque()
        self.load = 0
        # When it started, how long it took to become useful, and when its call or its idleness began.
        self.started_s = self.start_up_s = self.since_s = 0.0
        self.is_recalled = self.is_dismissed = self.has_ended = False
        self.why_unable = ""
        self._shared = shared
        self._decoder = Decoder(shared.marker)
        self._printers = Printer(STDOUT), Printer(STDERR)
        self._has: dict[str, Definition] = {}
        self._uses: tuple[Definition, ...] = ()
        self._branched: dict[str, Definition] = {}

    def send(self, calls: list[Call]) -> None:
        if not self.calls:
            self.since_s = time.monotonic()
        pieces: list[bytes] = []
        for call in calls:
            if call.definitions != self._uses:
                self._put_definitions(call.definitions, pieces)
            pieces.append(REQUEST.pack(CALL, call.size))
            pieces += call.pieces
            self.load += call.load
        self.calls += calls
        self._shared.launcher.send(self, pieces)

    def _put_definitions(self, definitions: tuple[Definition, ...], pieces: list[bytes]) -> None:
        missing = [each for each in definitions if self._has.get(each.name) is not each]
        for each in missing:
            self._has[each.name] = each
            pieces += REQUEST.pack(DEFINE, sum(map(len, each.pieces))), *each.pieces
        copies = self._number_copies(definitions) if self.state is State.SERVING else {}
        names = pickle.dumps(([each.name for each in missing], [each.name for each in definitions], copies))
        pieces += REQUEST.pack(USE, len(names)), names
        self._uses = definitions

    def _number_copies(self, definitions: tuple[Definition, ...]) -> dict[str, int]:
        """Of the random generators that its calls have not used yet. Initializers all get the script's own
        numbers, since they may have to build the same thing from them."""
        copies = {}
        for each in definitions:
            if each.copies and self._branched.get(each.name) is not each:
                self._branched[each.name] = each
                copies[each.name] = next(each.copies)
        return copies

    def recall(self) -> None:
        """It must get no call until it has answered."""
        self.is_recalled = True
        self._shared.launcher.send(self, [REQUEST.pack(RECALL, 0)])

    def dismiss(self) -> None:
        if not self.is_dismissed:
            self.is_dismissed = True
            self._shared.launcher.dismiss(self)

    def on_start(self, node: str) -> None:
        self.state, self.node, self.started_s = State.BOOTING, node, time.monotonic()
        self._shared.launcher.send(self, [self._shared.first_line])

    def on_output(self, stream: int, data: bytes) -> None:
        if stream == STDERR:
            self._printers[STDERR].write(data)
            return
        for kind, figure, body in self._decoder.feed(data):
            if kind == PRINTED:
                self._printers[STDOUT].write(body)
            elif kind == READY:
                self._initialize(figure)
            elif kind == RETURNED:
                self.is_recalled = False
                self._hand_back(int(figure))
            else:
                self._take_outcome(kind == RESULT, figure, body)

    def _initialize(self, speed: float) -> None:
        self.speed = speed
        if self._shared.initializer and not self.is_dismissed:
            self.state = State.INITIALIZING
            self.send([self._shared.initializer])
        else:
            self._serve()

    def _serve(self) -> None:
        self.state, self.since_s = State.SERVING, time.monotonic()
        self.start_up_s = self.since_s - self.started_s
        self._uses = ()

    def _take_outcome(self, is_result: bool, seconds: float, body: Buffer) -> None:
        self._printers[STDOUT].flush()
        call = self.calls.popleft()
        self.load -= call.load
        self.since_s = time.monotonic()
        if self.state is State.INITIALIZING:
            if not is_result:
                cause = _failures.unpack(body)
                raise BrokenExecutor(f"the initializer has failed on {self.node}: {cause!r}") from cause
            self._serve()
            return
        call.pace.note(self.node, seconds)
        try:
            outcome = pickle.loads(body) if is_result else _failures.unpack(body)
        except BaseException as error:
            outcome = pickle.UnpicklingError(f"the call's result cannot be unpickled ({error!r})")
            outcome.__cause__, is_result = error, False
        if is_result:
            call.future.set_result(outcome)
        else:
            call.future.set_exception(outcome)

    def _hand_back(self, count: int) -> None:
        for _ in range(count):
            call = self.calls.pop()
            self.load -= call.load
            self._shared.waiting.appendleft(call)

    def on_end(self, reason: str, is_lost: bool) -> None:
        self.has_ended = True
        for printer in self._printers:
            printer.flush()
        if self.state is not State.SERVING:
            self.calls.clear()
            if not self.is_dismissed and not (is_lost and self.state is not State.QUEUED):
                said = self._printers[STDERR].last_line.decode(errors="replace")
                self.why_unable = f"{reason}: {said}" if said else reason
        elif self.calls:
            # Each outcome is written before the next call starts, so only the first can have been running.
            running = self.calls[0]
            running.losses += 1
            if not is_lost:
                self.calls.popleft().future.set_exception(CallError(f"the call's interpreter died: {reason}"))
            elif running.losses >= _MOST_LOSSES:
                self.calls.popleft().future.set_exception(
                    CallError(f"{running.losses} interpreters were lost while they ran the call: {reason}"))
            self._hand_back(len(self.calls))
