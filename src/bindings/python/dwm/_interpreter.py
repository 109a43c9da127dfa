# SPDX-License-Identifier: MIT
"""The program of an interpreter: it runs the calls that come on its standard input, one at a time."""

from __future__ import annotations

import io
import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from . import _failures
from ._definitions import MAPPED, PLACE
from ._generators import branch, generator_of
from ._pickling import ATOMS, PROTOCOL, Pickled, main_namespace
from ._protocol import CALL, DEFINE, FAILURE, READY, RECALL, REQUEST, RESULT, RETURNED, Buffer, encode


class _Channel:
    """A thread reads the requests, so that calls which wait behind a long one can be handed back."""

    def __init__(self, marker: bytes) -> None:
        self._marker = marker
        self._input, self._output = open(os.dup(0), "rb"), os.dup(1)
        with open(os.devnull) as empty:
            os.dup2(empty.fileno(), 0)
        self._requests: deque[tuple[int, bytes]] = deque()
        self._has_ended = False
        self._arrival = threading.Condition()
        self._writing = threading.Lock()
        os.register_at_fork(after_in_child=self._disown)
        threading.Thread(target=self._read, name="dwm requests", daemon=True).start()

    def _disown(self) -> None:
        """A call's forked child must not answer for it."""
        if self._output >= 0:
            os.close(self._output)
        self._output = -1

    def _read(self) -> None:
        try:
            while len(head := self._input.read(REQUEST.size)) == REQUEST.size:
                self._take(*REQUEST.unpack(head))
        finally:
            with self._arrival:
                self._has_ended = True
                self._arrival.notify()

    def _take(self, kind: int, size: int) -> None:
        body = self._input.read(size)
        with self._arrival:
            if kind == RECALL:
                count = len(self._requests)
                self._requests = deque(request for request in self._requests if request[0] != CALL)
                self.reply(RETURNED, count - len(self._requests), [])
            elif len(body) == size:
                self._requests.append((kind, body))
                self._arrival.notify()

    def next(self) -> tuple[int | None, bytes]:
        with self._arrival:
            while not self._requests and not self._has_ended:
                self._arrival.wait()
            return self._requests.popleft() if self._requests else (None, b"")

    def reply(self, kind: int, figure: float, pieces: Sequence[Buffer]) -> None:
        with self._writing:
            for part in encode(self._marker, kind, figure, pieces):
                os.write(self._output, part)


class _Mirror:
    """Keeps this process's `__main__` in step with the script's."""

    def __init__(self) -> None:
        self.arrived: list[bytes] = []
        self.defined: set[str] = set()
        self.mapped: Callable[..., Any] = print
        # Why the calls that follow cannot run, as a reply.
        self.failure = b""
        self._unloaded: dict[str, bytes] = {}
        # Random generators as they have come from the script, and the numbers of those copies.
        self._generators: dict[str, Any] = {}
        self._copies: dict[str, int] = {}

    def use(self, sent: list[str], needed: list[str], copies: dict[str, int]) -> None:
        self._copies.update(copies)
        self._unloaded.update(zip(sent, self.arrived))
        self.arrived.clear()
        self.failure = b""
        try:
            for name in needed:
                if name in self._unloaded:
                    self._bind(name, pickle.loads(self._unloaded[name]))
                    del self._unloaded[name]
                if name in self._copies and name in self._generators:
                    branch(self._generators.pop(name), self._copies.pop(name))
        except BaseException as error:
            self.failure = self.pack(error)

    def pack(self, error: BaseException) -> bytes:
        return _failures.pack(error, _node, self.defined.__contains__)

    def _bind(self, name: str, value: Any) -> None:
        namespace = main_namespace()
        if name == MAPPED:
            self.mapped = value
        # A global that was first created here, as by the initializer, is the interpreter's own.
        elif name != PLACE and (name in self.defined or namespace.get(name) is None):
            namespace[name] = value
            self.defined.add(name)
            if (generator := generator_of(value)) is not None:
                self._generators[name] = generator


_mirror = _Mirror()
_node = os.environ.get("SLURMD_NODENAME") or os.uname().nodename


def run_initializer(initializer: Callable[..., object], *arguments: Any) -> None:
    """Its result need not be one that can be pickled."""
    initializer(*arguments)


def _run_chunk(chunk: Sequence[tuple[Any, ...]]) -> tuple[list[Any], bytes]:
    """The results up to the first exception, and that exception."""
    results = []
    try:
        for arguments in chunk:
            results.append(_mirror.mapped(*arguments))
    except BaseException as error:
        return results, _mirror.pack(error)
    return results, b""


def _pickle_result(result: object) -> list[Buffer]:
    if type(result) in ATOMS and not isinstance(result, (str, bytes)):
        return [pickle.dumps(result, PROTOCOL)]
    try:
        return Pickled(result, _mirror.defined.__contains__).views()
    except Exception as error:
        raise pickle.PicklingError(f"the call's result cannot be pickled ({error})") from error


def _flush() -> None:
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except (AttributeError, OSError, ValueError):
            pass  # a call has closed or replaced it


def _serve_request(channel: _Channel) -> bool:
    kind, body = channel.next()
    if kind is None:
        return False
    if kind == DEFINE:
        _mirror.arrived.append(body)
    elif kind != CALL:
        _mirror.use(*pickle.loads(body))
    elif _mirror.failure:
        channel.reply(FAILURE, 0, [_mirror.failure])
    else:
        began_s = time.monotonic()
        try:
            function, arguments, keywords = pickle.loads(body)
            del body
            if keywords is None:
                function, keywords = _run_chunk, {}
            kind, pieces = RESULT, _pickle_result(function(*arguments, **keywords))
        except BaseException as error:
            kind, pieces = FAILURE, [_mirror.pack(error)]
        _flush()
        channel.reply(kind, time.monotonic() - began_s, pieces)
    return True


def _speed() -> float:
    try:
        return float(os.environ["DWM_SPEED"])
    except (KeyError, ValueError):
        return 1


def serve(marker: bytes) -> None:
    sys.modules["__main__"] = ModuleType("__main__")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    channel = _Channel(marker)
    channel.reply(READY, _speed(), [])
    while _serve_request(channel):
        pass
