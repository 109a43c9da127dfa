# SPDX-License-Identifier: MIT
"""Starts interpreters on this machine, outside Slurm."""

from __future__ import annotations

import contextlib
import fcntl
import io
import itertools
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable

from ._launcher import STDERR, STDOUT, Listener, Outbox, Pipes, describe_exit
from ._needs import Needs
from ._protocol import Buffer

# An interpreter's end shows as that of its output, unless a process that it has started holds the pipe.
_LOOK_S, _LOOK_AT_ENDING_S = 0.5, 0.002
# A pipe holds at most 1 MiB.
_MOST_LAST_READS = 16


class _Child:
    def __init__(self, command: list[str], environment: dict[str, str], seat: int, pipes: Pipes,
                 listener: Listener) -> None:
        self.seat = seat
        self.outbox = Outbox()
        self.is_dismissed = self.is_ending = False
        self._pipes = pipes
        self._listener = listener
        reader, writer = os.pipe()
        self._lifeline = pipes.own(io.FileIO(writer, "w"))
        try:
            self.process = subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                env=environment, pass_fds=[reader], start_new_session=True)
            # The kernel kills its process group when the lifeline closes, however the script has ended.
            fcntl.fcntl(reader, fcntl.F_SETOWN, -self.process.pid)
            fcntl.fcntl(reader, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)
        except OSError:
            pipes.close(self._lifeline)
            raise
        finally:
            os.close(reader)
        assert self.process.stdin and self.process.stdout and self.process.stderr
        self.input = pipes.own(self.process.stdin)
        self._outputs = self.process.stdout, self.process.stderr
        self._readers = [pipes.read(self.process.stdout, lambda data: self._take(STDOUT, data)),
                         pipes.read(self.process.stderr, lambda data: self._take(STDERR, data))]

    def _take(self, stream: int, data: bytes) -> None:
        if data:
            self._listener.on_output(stream, data)
        elif stream == STDOUT:
            self.is_ending = True

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def finish(self) -> None:
        self.kill()
        for read_once in self._readers:
            all(read_once() for _ in range(_MOST_LAST_READS))
        for file in self.input, self._lifeline, *self._outputs:
            self._pipes.close(file)
        self._listener.on_end(describe_exit(self.process.wait()), False)


class LocalLauncher:
    def __init__(self, command: list[str], needs: Needs, pipes: Pipes) -> None:
        self.is_crowded = False
        self._command = command
        self._environment = {"OMP_NUM_THREADS": str(needs.cpus), **os.environ}
        self._gpu_shares = needs.gpu_shares_here()
        self._pipes = pipes
        self._children: dict[Listener, _Child] = {}
        self._look_s = 0.0

    def most(self, started: int) -> int:
        return sys.maxsize

    def start(self, listener: Listener) -> None:
        taken = {child.seat for child in self._children.values()}
        seat = next(seat for seat in itertools.count() if seat not in taken)
        if self._gpu_shares:
            self._environment["CUDA_VISIBLE_DEVICES"] = self._gpu_shares[seat % len(self._gpu_shares)]
        try:
            self._children[listener] = _Child(self._command, self._environment, seat, self._pipes, listener)
        except OSError as error:
            listener.on_end(str(error), False)
        else:
            listener.on_start(os.uname().nodename)

    def send(self, listener: Listener, pieces: Iterable[Buffer]) -> None:
        self._children[listener].outbox.pieces.extend(pieces)

    def dismiss(self, listener: Listener) -> None:
        self._children[listener].is_dismissed = True

    def wait(self, timeout_s: float | None) -> None:
        for child in self._children.values():
            if child.outbox.pieces:
                self._pipes.write(child.input, child.outbox)
            if child.is_dismissed and not child.outbox.pieces:
                self._pipes.close(child.input)
            if child.is_ending or child.is_dismissed:
                timeout_s = _LOOK_AT_ENDING_S if child.is_ending else min(timeout_s or _LOOK_S, _LOOK_S)
        self._pipes.wait(timeout_s)
        looks_at_all = time.monotonic() >= self._look_s
        if looks_at_all:
            self._look_s = time.monotonic() + _LOOK_S
        for listener, child in list(self._children.items()):
            if (looks_at_all or child.is_ending) and child.process.poll() is not None:
                child.finish()
                del self._children[listener]

    def close(self) -> None:
        for child in self._children.values():
            child.kill()
        for child in self._children.values():
            child.process.wait()
