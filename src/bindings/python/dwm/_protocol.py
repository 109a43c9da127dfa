# SPDX-License-Identifier: MIT
"""What a script and its interpreters say to each other. Both ends run this same file, so it has no version.

Requests go to an interpreter's standard input. Replies share its standard output with whatever the calls
print, so that nothing printed is lost in a crash, or overtaken by its call's result. Each reply starts with
the pool's random marker, and is cut into parts that a pipe never mixes with other writes.
"""

from __future__ import annotations

import select
import struct
from collections.abc import Iterator, Sequence
from typing import Union

Buffer = Union[bytes, bytearray, memoryview]

# The kind and the size of what follows.
REQUEST = struct.Struct("<BQ")
DEFINE = 0  # one definition, which the next USE names
USE = 1  # the names of those just sent, and of all that the following calls need
CALL = 2  # a function, its arguments and its keywords; or for map None, (chunk,) and None
RECALL = 3  # hand back the calls that have not started

# The marker, the kind, a figure and the size of what follows.
MARKER_BYTES = 12
REPLY = struct.Struct(f"<{MARKER_BYTES}sBfH")
PART_BYTES = select.PIPE_BUF - REPLY.size
READY = 0  # the figure is the node's speed
RESULT = 1  # the figure is the call's seconds, as in the next
FAILURE = 2
RETURNED = 3  # the figure counts the calls that are handed back: the last ones sent
PART = 4  # of the next reply
PRINTED = 5  # never sent: it stands for whatever lies between replies


def encode(marker: bytes, kind: int, figure: float, pieces: Sequence[Buffer]) -> Iterator[bytes]:
    """Each of these takes one write."""
    if len(pieces) == 1 and len(pieces[0]) <= PART_BYTES:
        yield REPLY.pack(marker, kind, figure, len(pieces[0])) + pieces[0]
        return
    for piece in map(memoryview, pieces):
        for start in range(0, len(piece), PART_BYTES):
            part = piece[start:start + PART_BYTES]
            yield REPLY.pack(marker, PART, 0, len(part)) + part
    yield REPLY.pack(marker, kind, figure, 0)


class Decoder:
    """Takes an interpreter's standard output in any portions."""

    def __init__(self, marker: bytes) -> None:
        self._marker = marker
        self._rest = b""
        self._parts = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[int, float, Buffer]]:
        data, at = self._rest + data, 0
        while at < len(data):
            start = data.find(self._marker, at)
            if start < 0:
                start = self._start_of_cut_marker(data, at)
            if start > at:
                yield PRINTED, 0, data[at:start]
                at = start
            body = at + REPLY.size
            if body > len(data):
                break
            _, kind, figure, size = REPLY.unpack_from(data, at)
            if body + size > len(data):
                break
            at = body + size
            if kind == PART:
                self._parts += data[body:at]
            elif self._parts:
                parts, self._parts = self._parts, bytearray()
                yield kind, figure, parts
            else:
                yield kind, figure, data[body:at]
        self._rest = data[at:]

    def _start_of_cut_marker(self, data: bytes, at: int) -> int:
        starts = range(max(at, len(data) - MARKER_BYTES + 1), len(data))
        return next((start for start in starts if self._marker.startswith(data[start:])), len(data))
