# SPDX-License-Identifier: MIT
"""Passes what an interpreter prints to the script's own sys.stdout and sys.stderr."""

from __future__ import annotations

import sys

from ._launcher import STDOUT
from ._protocol import Buffer

_LONGEST_LINE_BYTES = 1 << 16


class Printer:
    """One stream of one interpreter. It writes whole lines, so that those of several do not mix."""

    def __init__(self, stream: int) -> None:
        self.last_line = b""
        self._stream = stream
        self._held = b""

    def write(self, data: Buffer) -> None:
        held = self._held + data
        end = max(held.rfind(b"\n"), held.rfind(b"\r")) + 1
        if len(held) - end > _LONGEST_LINE_BYTES:
            end = len(held)
        self._held = held[end:]
        self._print(held[:end])

    def flush(self) -> None:
        if self._held:
            held, self._held = self._held, b""
            self._print(held)

    def _print(self, data: bytes) -> None:
        if not data:
            return
        self.last_line = data.rstrip().rpartition(b"\n")[2][-200:] or self.last_line
        file = sys.stdout if self._stream == STDOUT else sys.stderr
        try:
            if hasattr(file, "buffer"):
                file.flush()
                file.buffer.write(data)
            else:
                file.write(data.decode(errors="replace"))
            file.flush()
        except (AttributeError, OSError, ValueError):
            pass  # the results matter more, and the script's own prints will fail in the same way
