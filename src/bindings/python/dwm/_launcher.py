# SPDX-License-Identifier: MIT
"""What the two ways of starting interpreters have in common: their interface, and the pipes' event loop."""

from __future__ import annotations

import io
import os
import select
import signal
from collections import deque
from collections.abc import Callable, Iterable
from typing import IO, Protocol

from ._protocol import Buffer

PORTION_BYTES = 1 << 16
STDOUT, STDERR = 0, 1


class Listener(Protocol):
    """One interpreter's end of a launcher."""

    def on_start(self, node: str) -> None: ...

    def on_output(self, stream: int, data: bytes) -> None: ...

    def on_end(self, reason: str, is_lost: bool) -> None:
        """`is_lost` if that was no fault of the interpreter's."""


class Launcher(Protocol):
    """Any of its functions may raise BrokenExecutor."""

    # Whether other work waits for what the interpreters hold.
    is_crowded: bool

    def most(self, started: int) -> int:
        """How many interpreters are worth asking for in all, when so many have started."""

    def start(self, listener: Listener) -> None: ...

    def send(self, listener: Listener, pieces: Iterable[Buffer]) -> None:
        """To its standard input, once it has started."""

    def dismiss(self, listener: Listener) -> None:
        """Ends its input, or withdraws it if it has not started."""

    def wait(self, timeout_s: float | None) -> None:
        """Sends, waits for the next events, and tells the listeners."""

    def close(self) -> None:
        """Ends the interpreters that are left."""


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    return f"signal {-status} ({signal.strsignal(-status)})"


class Outbox:
    """Bytes that wait to be sent. Large ones are not copied."""

    def __init__(self) -> None:
        self.pieces: deque[Buffer] = deque()

    def take(self, most_bytes: int) -> bytes:
        taken = []
        while self.pieces and most_bytes > 0:
            piece = self.pieces.popleft()
            if len(piece) > most_bytes:
                view = memoryview(piece)
                piece = view[:most_bytes]
                self.pieces.appendleft(view[most_bytes:])
            taken.append(piece)
            most_bytes -= len(piece)
        return b"".join(taken)


class Pipes:
    """The event loop. It owns the files that it is given."""

    def __init__(self) -> None:
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[], object]] = {}
        self._files: set[IO[bytes]] = set()
        reader, writer = os.pipe()
        self._bell = self.own(io.FileIO(writer, "w"))
        self.read(io.FileIO(reader), len)

    def own(self, file: IO[bytes]) -> IO[bytes]:
        os.set_blocking(file.fileno(), False)
        self._files.add(file)
        return file

    def read(self, file: IO[bytes], take: Callable[[bytes], object]) -> Callable[[], bool]:
        """`take` gets b"" at the end. Returns a function that reads once, and says whether data came."""
        def read_once() -> bool:
            data = None if file.closed else file.read(PORTION_BYTES)
            if data == b"":
                self.close(file)
            if data is not None:
                take(data)
            return bool(data)

        self._watch(self.own(file), select.POLLIN, read_once)
        return read_once

    def write(self, file: IO[bytes], outbox: Outbox) -> None:
        """Goes on in the background if the pipe is full. What nobody will read is dropped."""
        while outbox.pieces and not file.closed:
            data = outbox.take(PORTION_BYTES)
            try:
                size = file.write(data) or 0
            except BrokenPipeError:
                break
            if size < len(data):
                outbox.pieces.appendleft(data[size:])
                self._watch(file, select.POLLOUT, lambda: self.write(file, outbox))
                return
        outbox.pieces.clear()
        self._unwatch(file)

    def _watch(self, file: IO[bytes], event: int, handler: Callable[[], object]) -> None:
        self._handlers[file.fileno()] = handler
        self._poll.register(file, event)

    def _unwatch(self, file: IO[bytes]) -> None:
        if not file.closed and file.fileno() in self._handlers:
            del self._handlers[file.fileno()]
            self._poll.unregister(file)

    def close(self, file: IO[bytes]) -> None:
        self._unwatch(file)
        self._files.discard(file)
        file.close()

    def close_all(self) -> None:
        while self._files:
            self._files.pop().close()

    def wake(self) -> None:
        """From any thread, until close_all."""
        self._bell.write(b"!")

    def wait(self, timeout_s: float | None) -> None:
        for descriptor, _ in self._poll.poll(None if timeout_s is None else timeout_s * 1000):
            if handler := self._handlers.get(descriptor):
                handler()
