# SPDX-License-Identifier: MIT
"""Calls into libdwm, and turns its failures into exceptions."""

from __future__ import annotations

import ctypes
import operator
import os
import sys
import threading
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint, c_void_p
from typing import Any, Callable, NoReturn

GatherFunction = ctypes.CFUNCTYPE(None, c_int, c_void_p, c_size_t, c_void_p)

_ARGUMENTS: dict[str, list[Any]] = {
    "dwm_bcast": [c_void_p, c_size_t, c_int],
    "dwm_abort": [c_char_p],
    "dwm_loop_begin": [c_int64, c_int64, c_uint],
    "dwm_loop_reduce": [c_void_p, c_void_p, c_size_t, c_int, c_int],
    "dwm_loop_bound": [c_void_p, c_void_p, c_int],
    "dwm_loop_gather": [c_void_p, GatherFunction, c_void_p],
    "dwm_loop_least": [c_void_p, c_int64],
    "dwm_loop_next": [c_void_p, POINTER(c_int64), POINTER(c_int64)],
    "dwm_loop_result": [c_void_p, c_char_p, c_size_t],
    "dwm_loop_end": [c_void_p],
    "dwm_pool_begin": [c_uint],
    "dwm_pool_reduce": [c_void_p, c_void_p, c_size_t, c_int, c_int],
    "dwm_pool_bound": [c_void_p, c_void_p, c_int],
    "dwm_pool_gather": [c_void_p, GatherFunction, c_void_p],
    "dwm_pool_put": [c_void_p, c_char_p, c_size_t, c_int],
    "dwm_pool_next": [c_void_p, POINTER(c_void_p), POINTER(c_size_t)],
    "dwm_pool_result": [c_void_p, c_char_p, c_size_t],
    "dwm_pool_end": [c_void_p],
}


class Error(RuntimeError):
    """The run has failed, on this rank or another. All later calls raise it too."""

    __module__ = "dwm"


def _load() -> ctypes.CDLL:
    # "make install" leaves this link to the library of the same installation.
    library = ctypes.CDLL(os.path.realpath(os.path.join(os.path.dirname(__file__), "libdwm.so")))
    for name, arguments in _ARGUMENTS.items():
        getattr(library, name).argtypes = arguments
    library.dwm_loop_begin.restype = library.dwm_pool_begin.restype = c_void_p
    library.dwm_error.restype = c_char_p
    return library


lib = _load()
# ctypes lets other threads run during a call, and libdwm is not reentrant.
_inside = threading.Lock()
# What a gather function raised during the current call.
_raised: list[BaseException] = []
# What another thread was refused.
_refused: list[str] = []


def checked(status: int | None) -> int:
    if status is None or status < 0:
        raise Error(error())
    return status


def error() -> str:
    """The cause of the first error, or ""."""
    return str(lib.dwm_error(), errors="replace")


def call(function: Callable[..., int | None], *arguments: object) -> int:
    if _inside.locked():
        raise RuntimeError("dwm was called from a gather function, or from two threads at once")
    if _refused:
        fail(_refused[0])
    with _inside:
        status = function(*arguments)
    if _raised:
        exception = _raised.pop()
        abort(f"the gather function raised {exception!r}")
        raise exception
    return checked(status)


def abort(reason: str) -> None:
    """Fails the run on all ranks, even if this one catches an exception and goes on."""
    if error():
        return
    with _inside:
        lib.dwm_abort(reason.encode(errors="replace"))
    sys.stderr.write(f"dwm: error: {error()}\n")


def fail(reason: str) -> NoReturn:
    abort(reason)
    raise Error(error())


def refuse_thread(what: str) -> NoReturn:
    """A thread's exception may never be looked at, so the next call into libdwm fails the run as well."""
    reason = f"{what} from another thread; let the thread that opened the loop or pool do that"
    _refused[:] = [reason]
    raise Error(reason)


class Gatherer:
    """Passes results to a Python function, and keeps its exception for `call`: ctypes would drop it."""

    def __init__(self, function: Callable[[int, bytes], object]) -> None:
        self._function = function
        self.pointer = GatherFunction(self._take)
        self._hook, sys.unraisablehook = sys.unraisablehook, self._rescue

    def close(self) -> None:
        if sys.unraisablehook == self._rescue:
            sys.unraisablehook = self._hook

    def _take(self, rank: int, data: int, size: int, argument: None) -> None:
        try:
            if not _raised:
                self._function(rank, ctypes.string_at(data, size))
        except BaseException as exception:
            _raised.append(exception)

    # The handler of a signal that came during a wait runs on entry to _take, before its "try".
    def _rescue(self, lost: sys.UnraisableHookArgs) -> None:
        trace = lost.exc_traceback
        if lost.exc_value and trace and trace.tb_frame.f_code is Gatherer._take.__code__:
            _raised.append(lost.exc_value)
        else:
            self._hook(lost)


def integer(value: int, bits: int, name: str) -> int:
    """ctypes would drop the high bits of a number that is too large."""
    value = operator.index(value)
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise OverflowError(f"{name} is {value}, which does not fit {bits} bits")
    return value
