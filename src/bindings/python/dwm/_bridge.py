# SPDX-License-Identifier: MIT
"""Starts interpreters in a job, as attached commands of its queue.

One `sdwm bridge` holds the link to the root broker. src/sdwm/bridge/bridge.c describes the records that pass
through its standard input and output.
"""

from __future__ import annotations

import os
import struct
import subprocess
from collections import deque
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor

from ._launcher import PORTION_BYTES, STDERR, STDOUT, Listener, Outbox, Pipes, describe_exit
from ._needs import Needs
from ._output import Printer
from ._protocol import Buffer

_VERSION = "1"
_RECORD = struct.Struct("=IIQQ")
_ADD, _INPUT, _WITHDRAW = range(3)
_OPENED, _ADDED, _STARTED, _STDOUT, _STDERR, _READ, _ENDED, _LOST, _CROWDED = range(9)
_EXIT_S = 2
_MOST_COMPLAINT_BYTES = 2000


class _Command:
    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.id = self.sent_bytes = self.read_bytes = 0
        self.outbox = Outbox()
        self.has_started = self.is_dismissed = self.has_input_ended = False


class JobLauncher:
    def __init__(self, command: list[str], needs: Needs, pipes: Pipes) -> None:
        self.is_crowded = False
        # "make install" leaves this link to the sdwm of the same installation.
        sdwm = os.path.realpath(os.path.join(os.path.dirname(__file__), "sdwm"))
        self._command = [sdwm, "bridge", _VERSION, *needs.options(), "--", *command]
        self._environment = dict(os.environ)
        self._pipes = pipes
        self._process: subprocess.Popen[bytes] | None = None
        self._outbox = Outbox()
        self._rest = self._complaint = b""
        self._printer = Printer(STDERR)
        self._room = self._window_bytes = 0
        self._commands: dict[Listener, _Command] = {}
        self._unnumbered: deque[_Command] = deque()
        self._numbered: dict[int, _Command] = {}
        self._senders: set[_Command] = set()

    def _open(self) -> None:
        try:
            # In a session of its own it outlasts a Ctrl-C that the script catches. It ends with its input.
            self._process = process = subprocess.Popen(
                self._command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                stderr=subprocess.PIPE, env=self._environment, start_new_session=True)
        except OSError as error:
            raise BrokenExecutor(f"in a job, dwm.Executor needs sdwm: {error}") from None
        assert process.stdin and process.stdout and process.stderr
        self._input = self._pipes.own(process.stdin)
        self._read_complaint = self._pipes.read(process.stderr, self._take_complaint)
        self._pipes.read(process.stdout, self._take_records)

    def _put(self, kind: int, command_id: int = 0, data: bytes = b"") -> None:
        self._outbox.pieces += _RECORD.pack(kind, len(data), command_id, 0), data

    def most(self, started: int) -> int:
        # One more than the job holds waits in the queue, in case another job lends its nodes.
        return self._room if started < self._room else 2 * started - self._room + 1

    def start(self, listener: Listener) -> None:
        if not self._process:
            self._open()
        self._commands[listener] = command = _Command(listener)
        self._unnumbered.append(command)
        self._put(_ADD)

    def send(self, listener: Listener, pieces: Iterable[Buffer]) -> None:
        command = self._commands[listener]
        command.outbox.pieces.extend(pieces)
        self._senders.add(command)

    def dismiss(self, listener: Listener) -> None:
        command = self._commands[listener]
        command.is_dismissed = True
        if command.has_started:
            self._senders.add(command)
        elif command.id:
            self._put(_WITHDRAW, command.id)

    def _send_input(self, command: _Command) -> None:
        while data := command.outbox.take(
                min(PORTION_BYTES, self._window_bytes + command.read_bytes - command.sent_bytes)):
            command.sent_bytes += len(data)
            self._put(_INPUT, command.id, data)
        if command.is_dismissed and not command.outbox.pieces and not command.has_input_ended:
            command.has_input_ended = True
            self._put(_INPUT, command.id)

    def wait(self, timeout_s: float | None) -> None:
        while self._senders:
            self._send_input(self._senders.pop())
        if self._outbox.pieces:
            self._pipes.write(self._input, self._outbox)
        self._pipes.wait(timeout_s)

    def _take_complaint(self, data: bytes) -> None:
        self._complaint = (self._complaint + data)[-_MOST_COMPLAINT_BYTES:]
        self._printer.write(data)

    def _take_records(self, data: bytes) -> None:
        if not data:
            raise BrokenExecutor(self._why_it_ended())
        data, at = self._rest + data, 0
        while (body := at + _RECORD.size) <= len(data):
            kind, size, command_id, figure = _RECORD.unpack_from(data, at)
            if body + size > len(data):
                break
            at = body + size
            self._take(kind, command_id, figure, data[body:at])
        self._rest = data[at:]

    def _why_it_ended(self) -> str:
        assert self._process
        status = self._process.wait()
        while self._read_complaint():
            pass
        lines = self._complaint.decode(errors="replace").splitlines()
        return lines[-1] if status > 0 and lines else f"sdwm has ended with {describe_exit(status)}"

    def _take(self, kind: int, command_id: int, figure: int, data: bytes) -> None:
        if kind == _OPENED:
            self._room, self._window_bytes = command_id, figure
        elif kind == _CROWDED:
            self.is_crowded = bool(figure)
        elif kind == _ADDED:
            self._numbered[command_id] = added = self._unnumbered.popleft()
            added.id = command_id
            if added.is_dismissed:
                self._put(_WITHDRAW, command_id)
        elif command := self._numbered.get(command_id):
            self._take_of(command, kind, figure, data)

    def _take_of(self, command: _Command, kind: int, figure: int, data: bytes) -> None:
        if kind == _STDOUT or kind == _STDERR:
            command.listener.on_output(STDOUT if kind == _STDOUT else STDERR, data)
        elif kind == _READ:
            command.read_bytes = figure
            self._senders.add(command)
        elif kind == _STARTED:
            command.has_started = True
            command.listener.on_start(data.decode(errors="replace"))
        else:
            del self._numbered[command.id], self._commands[command.listener]
            self._senders.discard(command)
            command.listener.on_end(data.decode(errors="replace"), kind == _LOST)

    def close(self) -> None:
        if not self._process:
            return
        self._pipes.close(self._input)
        # It may be waiting to write, or for brokers to start.
        self._process.terminate()
        try:
            self._process.wait(_EXIT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
