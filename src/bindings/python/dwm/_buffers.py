# SPDX-License-Identifier: MIT
"""Python's buffers, such as bytes, array.array and NumPy's arrays, as C sees them."""

from __future__ import annotations

import ctypes
import sys
from typing import TYPE_CHECKING, Any, Protocol, Union

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _NumpyArray(Protocol):
    """Before Python 3.12, type checkers do not know that these are buffers."""

    @property
    def __array_interface__(self) -> Any: ...


Buffer = Union["ReadableBuffer", _NumpyArray]

_NATIVE_ORDERS = "@=" + ("<" if sys.byteorder == "little" else ">!")
# dwm_type_t, by format and size.
_TYPES = {("i", 4): 0, ("l", 4): 0, ("l", 8): 1, ("q", 8): 1, ("d", 8): 2}


def _view(buffer: Any) -> memoryview:
    view = memoryview(buffer)
    if view.format == "O":
        raise TypeError("an array of Python objects means nothing to another rank; pickle it")
    return view


def to_bytes(buffer: Buffer) -> bytes:
    return buffer if isinstance(buffer, bytes) else _view(buffer).tobytes()


class Pinned:
    """Memory that libdwm may write to. While this object lives, its owner cannot free or resize it."""

    def __init__(self, buffer: Buffer) -> None:
        self.view = _view(buffer)
        if self.view.readonly:
            raise TypeError("the buffer is read-only; use a bytearray or an array")
        if not self.view.c_contiguous:
            raise ValueError("the array is not contiguous in C order")
        self.memory = (ctypes.c_char * self.view.nbytes).from_buffer(self.view)

    def count(self) -> int:
        return self.view.nbytes // self.view.itemsize

    def number_type(self) -> int:
        key = self.view.format.lstrip(_NATIVE_ORDERS), self.view.itemsize
        if key not in _TYPES:
            raise TypeError(f"a reduction needs int32, int64 or float64, not the format {self.view.format!r}")
        return _TYPES[key]
