# SPDX-License-Identifier: MIT
"""Loops and pools."""

from __future__ import annotations

import array
import contextlib
import ctypes
import itertools
from threading import get_ident
from typing import Any, Callable, ContextManager, Generic, Iterator, TypeVar, overload

from ._buffers import Buffer, Pinned, to_bytes
from ._iterator import Use, Watched, refuse_list
from ._library import Error, Gatherer, abort, call, error, fail, integer, lib, refuse_thread
from ._session import is_success

PACKET_MAX = 1 << 20
RESULT_MAX = 1 << 20
_SINGLE, _REPEATABLE = 1, 2
_SUM, _MIN, _MAX = 0, 1, 2
_CANCELLED = 1

_Number = TypeVar("_Number", int, float)
_Array = TypeVar("_Array", bound=Buffer)
_Gather = TypeVar("_Gather", bound=Callable[[int, bytes], object])
_Work = TypeVar("_Work", bound="Work")


class Variable(Generic[_Number]):
    """A number that libdwm reads and writes between packets: a 64-bit int, or a float."""

    # Without this, a misspelt "value" would be a new attribute and a wrong total.
    __slots__ = ("_cell", "_thread")

    def __init__(self, cell: array.array[_Number]) -> None:
        self._cell: array.array[_Number] = cell
        self._thread = get_ident()

    @property
    def value(self) -> _Number:
        return self._cell[0]

    @value.setter
    def value(self, value: _Number) -> None:
        if get_ident() != self._thread:
            refuse_thread("a reduction or the bound was set")
        self._cell[0] = value

    def __repr__(self) -> str:
        return f"<dwm.Variable {self.value}>"


class Reducer:
    """A work's `sum`, `min` or `max`.

    Given `float` (the default) or `int`, it returns a new Variable. Given an array of int32, int64 or
    float64, it returns that. Either starts at the operation's identity, takes each packet's share, and
    holds the totals after the `with` block, on every rank.
    """

    def __init__(self, work: Work, op: int) -> None:
        self._work, self._op = work, op

    @overload
    def __call__(self, /) -> Variable[float]: ...

    @overload
    def __call__(self, of: type[_Number], /) -> Variable[_Number]: ...

    @overload
    def __call__(self, of: _Array, /) -> _Array: ...

    def __call__(self, of: Any = float, /) -> Any:
        if of is int or of is float:
            return Variable(self(array.array("q" if of is int else "d", [0])))
        if isinstance(of, (type, int, float)):
            raise TypeError(f"a reduction takes int, float or an array, not {of!r}")
        pinned = Pinned(of)
        self._work._call("reduce", pinned.memory, pinned.count(), pinned.number_type(), self._op)
        self._work._reductions.append(pinned)
        return of


class Work:
    """What loops and pools have in common. Declare reductions, the bound and `gather` first."""

    _kind: str

    def __init__(self, *arguments: int) -> None:
        """`arguments` are those of libdwm's `begin`, and so end with the flags."""
        #: After the `with` block: whether some rank left it before the work was finished.
        self.cancelled = False
        self._is_repeatable = bool(arguments[-1] & _REPEATABLE)
        self._thread = get_ident()
        self._reductions: list[Pinned] = []
        self._bound: Pinned | None = None
        self._is_in_packet = False
        self._use: Use | None = None
        # What the reductions of repeatable work held when the packets ran out.
        self._final_values: list[bytes] | None = None
        self._gatherer: Gatherer | None = None
        self._handle: int | None = call(getattr(lib, f"dwm_{self._kind}_begin"), *arguments)

    def _call(self, name: str, *arguments: object) -> int:
        if get_ident() != self._thread:
            refuse_thread(f"{self._kind}.{name} was called")
        return call(getattr(lib, f"dwm_{self._kind}_{name}"), self._handle, *arguments)

    def _values(self) -> list[bytes]:
        return [reduction.memory.raw for reduction in self._reductions]

    def _next(self, *arguments: object) -> bool:
        self._is_in_packet = bool(self._call("next", *arguments))
        if not self._is_in_packet and self._is_repeatable and self._final_values is None:
            self._final_values = self._values()
        return self._is_in_packet

    def _set_use(self, use: Use | None) -> None:
        if self._use:
            self._use.close()
        self._use = use

    def _end(self) -> None:
        if self._is_in_packet and self._use and self._use.has_raised():
            fail(f"an exception ended the for statement of a {self._kind}, and left a packet unfinished; "
                 "catch it inside the for, and use break to cancel the work")
        # Such a share would be lost with this task, or count twice if one of its packets ran again elsewhere.
        if self._final_values is not None and self._final_values != self._values():
            fail(f"a reduction of a repeatable {self._kind} was changed after the last packet; "
                 "add each item's share before asking for the next")
        self.cancelled = self._call("end") == _CANCELLED

    def __length_hint__(self) -> int:
        refuse_list()

    @property
    def sum(self) -> Reducer:
        """Declares a sum: `work.sum()`, `work.sum(int)` or `work.sum(array)`."""
        return Reducer(self, _SUM)

    @property
    def min(self) -> Reducer:
        """Declares a minimum, as `sum` does a sum."""
        return Reducer(self, _MIN)

    @property
    def max(self) -> Reducer:
        """Declares a maximum, as `sum` does a sum."""
        return Reducer(self, _MAX)

    def bound(self, start: float, *, maximize: bool = False) -> Variable[float]:
        """Shares the best value so far, which is the lowest unless `maximize`. Set it to any better one."""
        cell = array.array("d", [start])
        pinned = Pinned(cell)
        self._call("bound", pinned.memory, _MAX if maximize else _MIN)
        self._bound = pinned
        return Variable(cell)

    def gather(self, function: _Gather) -> _Gather:
        """On rank 0, `function(rank, data)` takes each result. Also works as a decorator."""
        if self._gatherer:
            raise RuntimeError(f"this {self._kind} already has a gather function")
        self._gatherer = Gatherer(function)
        self._call("gather", self._gatherer.pointer, None)
        return function

    def result(self, data: Buffer) -> None:
        """Sends a result of the current packet to rank 0."""
        data = to_bytes(data)
        self._call("result", data, len(data))


class Loop(Work):
    """Yields this task's items. To ask for one is to say that the last one is done."""

    _kind = "loop"

    def __init__(self, lo: int, hi: int, flags: int) -> None:
        super().__init__(lo, hi, flags)
        # One iterator, so that a second "for" skips nothing of a packet that the first has begun.
        self._items = itertools.chain.from_iterable(self._packets())

    def __iter__(self) -> Iterator[int]:
        return Watched(self._items, self._set_use)

    def least(self, items: int) -> None:
        """States the fewest items that are worth a packet to this task."""
        self._call("least", integer(items, 64, "items"))

    def ranges(self) -> Iterator[range]:
        """Yields whole packets in place of items, for code that works on arrays."""
        return Watched(self._packets(), self._set_use)

    def _packets(self) -> Iterator[range]:
        lo, hi = ctypes.c_int64(), ctypes.c_int64()
        while self._next(lo, hi):
            yield range(lo.value, hi.value)


class Pool(Work):
    """Yields this task's packets. To ask for one is to say that the last one is done."""

    _kind = "pool"

    def put(self, packet: Buffer, priority: int = 0) -> None:
        """Adds a child of the current packet, or a seed before the first. Higher priorities come first."""
        packet = to_bytes(packet)
        self._call("put", packet, len(packet), integer(priority, 32, "priority"))

    def __iter__(self) -> Iterator[bytes]:
        return Watched(self._packets(), self._set_use)

    def _packets(self) -> Iterator[bytes]:
        data, size = ctypes.c_void_p(), ctypes.c_size_t()
        while self._next(data, size):
            yield ctypes.string_at(data, size.value)


@contextlib.contextmanager
def _run(kind: type[_Work], *arguments: int) -> Iterator[_Work]:
    work = kind(*arguments)
    try:
        yield work
    except BaseException as exception:
        # "end" would commit the half-done packet, and the others would take it for a cancellation.
        abort(f"{exception!r} left a {work._kind} unfinished")
        if is_success(exception):
            raise Error(error()) from exception
        raise
    else:
        work._end()
    finally:
        # libdwm gives the next work the same handle.
        work._handle = None
        work._set_use(None)
        work._reductions.clear()
        work._bound = work._final_values = None
        if work._gatherer:
            work._gatherer.close()


def loop(lo: int, hi: int, *, repeatable: bool = False, single: bool = False) -> ContextManager[Loop]:
    """Collective. Shares `range(lo, hi)` among the tasks. `break` cancels it; an exception fails the run.

    `repeatable` says that packets may run twice, and lets the loop survive a lost task or node. `single`
    puts one item in each packet.
    """
    flags = (_REPEATABLE if repeatable else 0) | (_SINGLE if single else 0)
    return _run(Loop, integer(lo, 64, "lo"), integer(hi, 64, "hi"), flags)


def pool(*, repeatable: bool = False) -> ContextManager[Pool]:
    """Collective. Shares packets of bytes, which may spawn packets. It ends as a loop does."""
    return _run(Pool, _REPEATABLE if repeatable else 0)
