# SPDX-License-Identifier: MIT
"""Brings a call's exception back to the script."""

from __future__ import annotations

import copy
import pickle
import traceback
from collections.abc import Callable
from typing import Any

from ._pickling import Pickled
from ._protocol import Buffer


class CallError(RuntimeError):
    """A call has failed in a way that no exception of its own can tell, as when its interpreter crashed."""

    __module__ = "dwm"


class RemoteTraceback(Exception):
    """The cause of an exception that a call has raised."""

    __module__ = "dwm"


def _rebuild(kind: type[BaseException], arguments: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
    error = kind.__new__(kind)
    error.args = arguments
    vars(error).update(attributes)
    return error


class _WithoutConstructor:
    def __init__(self, error: BaseException) -> None:
        self._error = error

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self._error), self._error.args, vars(self._error))


def _survives_pickling(error: BaseException) -> bool:
    """pickle calls the class with `args`, which need not be what its constructor takes."""
    try:
        return str(copy.copy(error)) == str(error)
    except Exception:
        return False


def pack(error: BaseException, node: str, goes_by_name: Callable[[str], bool]) -> bytes:
    # The first frame is the interpreter's own.
    frames = error.__traceback__ and error.__traceback__.tb_next
    trace = f"on {node}:\n" + "".join(traceback.format_exception(type(error), error, frames)).rstrip()
    summary = "the call raised " + "".join(traceback.format_exception_only(type(error), error)).strip()
    data = b""
    # SystemExit would end the script in silence, perhaps with status 0.
    if isinstance(error, Exception):
        try:
            portable = error if _survives_pickling(error) else _WithoutConstructor(error)
            data = b"".join(Pickled(portable, goes_by_name).views())
        except Exception as why:
            summary += f", which cannot be pickled ({why})"
    return pickle.dumps((data, summary, trace))


def unpack(packed: Buffer) -> BaseException:
    data, summary, trace = pickle.loads(packed)
    error: BaseException
    try:
        error = pickle.loads(data) if data else CallError(summary)
    except Exception as why:
        error = CallError(f"{summary}, which the script cannot unpickle ({why})")
    # A frozen dataclass refuses a plain assignment.
    BaseException.__setattr__(error, "__cause__", RemoteTraceback(trace))
    return error
