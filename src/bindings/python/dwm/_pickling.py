# SPDX-License-Identifier: MIT
"""Pickles for another process whose `__main__` mirrors this one's.

cloudpickle gives each pickled function a private copy of its globals, so an initializer could leave nothing
for the calls. Here all functions of `__main__` share the other side's `__main__`, and its functions and
classes go by name, as under pickle. The pickler notes the names that the other side must then have.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import importlib.machinery
import importlib.util
import pickle
import site
import sys
from collections.abc import Callable
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from ._generators import is_numpys_own, numpys_own
from ._protocol import Buffer


def _import_cloudpickle() -> ModuleType:
    """A virtualenv that lacks it may use that of the Python which it was made from."""
    with contextlib.suppress(ModuleNotFoundError):
        return importlib.import_module("cloudpickle")
    folders = site.getsitepackages([sys.base_prefix]) if sys.prefix != sys.base_prefix else []
    spec = importlib.machinery.PathFinder.find_spec("cloudpickle", folders)
    if not spec or not spec.loader:
        raise ModuleNotFoundError(
            "dwm.Executor needs cloudpickle: install your system's python3-cloudpickle, or run "
            f"{sys.executable} -m pip install cloudpickle", name="cloudpickle")
    module = sys.modules["cloudpickle"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from pickle import Pickler as CloudPickler  # cloudpickle has no type hints
else:
    CloudPickler = _import_cloudpickle().CloudPickler

PROTOCOL = 5
ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
_CACHED: Any = type(functools.lru_cache(print))
_USES_GLOBAL = {"LOAD_GLOBAL", "DELETE_GLOBAL", "STORE_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}


def main_namespace() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def name_in_main(value: Any) -> str | None:
    """The global that is this function, class or sentinel, or the class that holds it."""
    kind = type(value)
    if kind is object:
        return next((name for name, other in list(main_namespace().items()) if other is value), None)
    if kind is not FunctionType and kind is not _CACHED and not issubclass(kind, type):
        return None
    if getattr(value, "__module__", None) != "__main__":
        return None
    path: list[str] = getattr(value, "__qualname__", "").split(".")
    found = main_namespace().get(path[0])
    for attribute in path[1:]:
        found = getattr(found, attribute, None)
    return path[0] if found is value else None


def module_of_method(value: Any) -> str | None:
    """For a method that a module offers as a function, such as `random.random`. A copy of its object would
    give every interpreter the same random numbers."""
    if type(value) is not MethodType and type(value) is not BuiltinMethodType:
        return None
    if isinstance(value.__self__, ModuleType):
        return None
    module: str = type(value.__self__).__module__
    offered = getattr(sys.modules.get(module), getattr(value, "__name__", ""), None)
    return module if offered is value and module != "__main__" else None


def _imported(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


@functools.lru_cache(maxsize=1024)
def _globals_of(code: CodeType) -> tuple[str, ...]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname in _USES_GLOBAL]
    names += [name for inner in code.co_consts if isinstance(inner, CodeType) for name in _globals_of(inner)]
    return tuple(name for name in dict.fromkeys(names) if name != "__builtins__")


def _global(name: str) -> Any:
    return main_namespace()[name]


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _MainNamespace:
    def __reduce__(self) -> tuple[Any, ...]:
        return main_namespace, ()


class Pickled:
    """A value's pickle. Large buffers stay pieces of their own, and are not copied."""

    __slots__ = ("pieces", "write", "to_load", "to_run")

    def __init__(self, value: object, goes_by_name: Callable[[str], bool]) -> None:
        self.pieces: list[Any] = []
        self.write = self.pieces.append
        # The globals without which it cannot be loaded, and those that its functions use.
        self.to_load: list[str] = []
        self.to_run: list[str] = []
        _Pickler(self, goes_by_name).dump(value)

    def views(self) -> list[Buffer]:
        return [piece if type(piece) is bytes else pickle.PickleBuffer(piece).raw() for piece in self.pieces]

    def snapshot(self) -> list[bytes]:
        """What later changes to the value leave alone."""
        return list(map(bytes, self.views()))


class _Pickler(CloudPickler):
    def __init__(self, pickled: Pickled, goes_by_name: Callable[[str], bool]) -> None:
        super().__init__(pickled, PROTOCOL)
        self._pickled = pickled
        self._goes_by_name = goes_by_name

    def reducer_override(self, value: Any) -> Any:
        name = name_in_main(value)
        if name is not None and self._goes_by_name(name):
            self._pickled.to_load.append(name)
            return (_global, (name,)) if type(value) is object else NotImplemented
        if type(value) is _CACHED and getattr(value, "__module__", None) == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is functools.cached_property:  # it holds a lock before Python 3.12
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if module := module_of_method(value):
            return _imported, (module, value.__name__)
        if is_numpys_own(value):
            return numpys_own, ()
        # Before 3.0 cloudpickle copies this module's sentinels, and a dataclass then seems to have no fields.
        if type(value).__module__ == "dataclasses":
            for name, offered in vars(sys.modules["dataclasses"]).items():
                if offered is value:
                    return _imported, ("dataclasses", name)
        reduced = super().reducer_override(value)
        if reduced is NotImplemented:
            return reduced
        if type(value) is FunctionType and value.__globals__ is main_namespace():
            self._pickled.to_run += _globals_of(value.__code__)
            return _with_shared_globals(*reduced)
        if type(value) is type and NamedTuple in vars(value).get("__orig_bases__", ()):
            return _with_plain_tuple(*reduced)
        return reduced


def _with_shared_globals(make: Any, arguments: Any, state: Any, *rest: Any) -> tuple[Any, ...]:
    (code, _, *others), (attributes, slots) = arguments, state
    return (make, (code, _MainNamespace(), *others), (attributes, {**slots, "__globals__": {}}), *rest)


def _with_plain_tuple(make: Any, arguments: Any, *rest: Any) -> tuple[Any, ...]:
    """Under Python 3.11, cloudpickle 2.2.0 cannot load a class that is derived from typing.NamedTuple."""
    kind, name, bases, *others = arguments
    bases = tuple(tuple if base is NamedTuple else base for base in bases)
    return (make, (kind, name, bases, *others), *rest)
