# SPDX-License-Identifier: MIT
"""The iterator of a loop or pool, which notices when an exception ends the `for` that uses it.

Python tells an iterator nothing of the exception, but frees it at once. The frame that ran the `for` is then
still at the instruction that raised, whereas after `break` or `return` it is at one that cannot raise.
"""

from __future__ import annotations

import dis
import itertools
import sys
from types import FrameType
from typing import Callable, Iterator, NoReturn, TypeVar

_Item = TypeVar("_Item")

# As in inspect, which is slow to import.
_CO_GENERATOR = 0x20

_ORDERLY = {
    # "break" and "return" discard the iterator.
    "POP_TOP", "POP_ITER",
    # A generator between the iterator and its user is closed, or has finished.
    "YIELD_VALUE", "RESUME", "FOR_ITER", "END_FOR",
    # A variable that held the iterator lets go of it.
    "STORE_FAST", "STORE_FAST_LOAD_FAST", "STORE_FAST_STORE_FAST", "STORE_NAME", "STORE_GLOBAL",
    "STORE_DEREF", "DELETE_FAST", "DELETE_NAME", "DELETE_GLOBAL", "DELETE_DEREF", "RETURN_VALUE",
    "RETURN_CONST",
}


def _instruction(frame: FrameType) -> str:
    code, at = frame.f_code.co_code, max(frame.f_lasti, 0)
    while dis.opname[code[at]] == "CACHE":
        at -= 2
    while dis.opname[code[at]] == "EXTENDED_ARG":
        at += 2
    return dis.opname[code[at]]


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1).f_back
    while frame:
        yield frame
        frame = frame.f_back


def _identity(frame: FrameType) -> tuple[int, int]:
    return id(frame), id(frame.f_code)


class Use:
    """The `for` statements that take items from one iterator: several, if generators pass the items on."""

    def __init__(self) -> None:
        frames = [frame for frame in _stack() if _instruction(frame) == "FOR_ITER"]
        # To keep the frames themselves would keep their iterators from being freed.
        self._frames = {_identity(frame) for frame in frames}
        self._has_raised = False
        # A traceback keeps a function's variables, and so perhaps the iterator, but then the function's last
        # instruction tells how it ended. A generator's does not, since it is closed by an exception.
        self._outermost: FrameType | None = None
        for frame in frames[-1:]:
            if frame.f_code.co_name == "<genexpr>" or not frame.f_code.co_flags & _CO_GENERATOR:
                self._outermost = frame

    def note_freed(self) -> None:
        self._has_raised = any(_identity(frame) in self._frames and _instruction(frame) not in _ORDERLY
                               for frame in _stack())
        self.close()

    def close(self) -> None:
        self._outermost = None

    def has_raised(self) -> bool:
        if self._outermost and self._outermost not in _stack():
            return _instruction(self._outermost) not in _ORDERLY
        return self._has_raised


def refuse_list() -> NoReturn:
    raise RuntimeError("list(), sorted() and the like would count a loop's or pool's work as done before it "
                       "is; take the items one at a time, in a for statement")


class Watched(itertools.chain[_Item]):
    """Yields `items`, and passes its Use to `on_start`. As a chain, it runs no Python code for an item."""

    _use: list[Use]

    def __new__(cls, items: Iterator[_Item], on_start: Callable[[Use], None]) -> Watched[_Item]:
        use: list[Use] = []

        def start() -> Iterator[_Item]:
            use.append(Use())
            on_start(use[0])
            yield from ()

        # The type stubs give chain an __init__ in place of its __new__.
        self = super().__new__(cls, start(), items)  # type: ignore[call-arg]
        self._use = use
        return self

    # Whatever is about to take all the items asks this first.
    def __length_hint__(self) -> int:
        refuse_list()

    def __del__(self) -> None:
        for use in self._use:
            use.note_freed()
