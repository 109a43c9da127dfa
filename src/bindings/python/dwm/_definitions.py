# SPDX-License-Identifier: MIT
"""What an interpreter must have of the script before it can run a call.

The script never runs there. Instead each of its globals that a call uses is pickled by itself, as a
definition. An interpreter gets that once, and again only when the script's value has changed. So a large
global travels once, and what an initializer or an earlier call has made of a global stays.
"""

from __future__ import annotations

import enum
import importlib
import itertools
import operator
import os
import pickle
import sys
import weakref
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from ._generators import generator_of
from ._pickling import ATOMS, Pickled, main_namespace, module_of_method, name_in_main

# These cannot be the names of globals.
PLACE = "<the folder and sys.path>"
MAPPED = "<the function of map>"

_CONSTANTS = (ModuleType, enum.Enum, property, staticmethod, classmethod)
_DEEPEST_STAMP = 6


class Definition:
    """Each object is one version of the value."""

    def __init__(self, name: str, pieces: list[bytes], built_on: list[Definition]) -> None:
        self.name = name
        self.pieces = pieces
        self.built_on = built_on
        # For a random generator: the numbers of its copies, which go on from one version to the next.
        self.copies: Iterator[int] | None = None


def _stamp(value: Any, name: str, parts: list[object], depth: int = 0) -> bool:
    """Lists the objects of which a constant, function or class is made. False if it has others that can
    change in place. To compare such lists takes a fraction of the time that pickling does."""
    kind = type(value)
    parts.append(value)
    if kind in ATOMS or issubclass(kind, _CONSTANTS) or module_of_method(value):
        return True
    if kind is BuiltinFunctionType:
        return isinstance(value.__self__, ModuleType)
    if name_in_main(value) not in (None, name):
        parts.append(True)
        return True
    inner: list[Any]
    if kind is tuple and len(value) <= 16:
        inner = list(value)
    elif kind is not FunctionType and not issubclass(kind, type):
        return False
    elif value.__module__ != "__main__" and "<" not in value.__qualname__:
        return True
    elif kind is not FunctionType:
        inner = list(value.__bases__)
        # pickle itself adds __slotnames__.
        for key, attribute in list(vars(value).items()):
            if key != "__slotnames__":
                (parts if key[0] == key[-1] == "_" or key == "_abc_impl" else inner).append(attribute)
    elif value.__closure__ or value.__globals__ is not main_namespace():
        return False
    else:
        parts.append(value.__code__)
        inner = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values(), *vars(value).values()]
    return depth < _DEEPEST_STAMP and all(_stamp(part, name, parts, depth + 1) for part in inner)


class _Global:
    def __init__(self, definition: Definition, pickled: Pickled, stamp: list[object]) -> None:
        self.definition = definition
        self.to_load = pickled.to_load
        self.to_run = pickled.to_run
        self.stamp = stamp
        self.generator: object = None


def _enter(folder: str, path: list[str]) -> None:
    sys.path[:] = path
    importlib.invalidate_caches()
    if folder:
        os.chdir(folder)


class _Place:
    def __init__(self) -> None:
        try:
            folder = os.getcwd()
        except FileNotFoundError:
            folder = ""
        self.value = folder, list(sys.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _enter, self.value


class _Pieces(list[bytes]):
    """A plain list can have no weak reference."""


def _sample(piece: bytes) -> tuple[int, bytes, bytes]:
    return len(piece), piece[:64], piece[-64:]


class Script:
    """The latest version of each definition."""

    def __init__(self) -> None:
        self.globals: dict[str, _Global] = {}
        self._place: tuple[object, Definition] | None = None
        self._large: Callable[[], _Pieces | None] = lambda: None

    def place(self) -> Definition:
        now, last = _Place(), self._place
        if last is None or last[0] != now.value:
            last = self._place = now.value, Definition(PLACE, [pickle.dumps(now)], [])
        return last[1]

    def copies_of(self, generator: object) -> Iterator[int]:
        for known in list(self.globals.values()):
            if known.generator is generator and known.definition.copies:
                return known.definition.copies
        return itertools.count()

    def share(self, pieces: list[bytes]) -> list[bytes]:
        """Calls in a row that have the same large argument hold one copy of it."""
        if len(pieces) == 1:
            return pieces
        known = {_sample(piece): piece for piece in self._large() or ()}
        shared = _Pieces(same if (same := known.get(_sample(piece), b"")) == piece else piece
                         for piece in pieces)
        self._large = weakref.ref(shared)
        return shared


class Snapshot:
    """For one submit or map: it looks at each global once."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self._found = {PLACE: script.place()}
        self._open: set[str] = set()
        self._wanted: list[str] = []
        # In the order in which they can be loaded.
        self.definitions = tuple(self._found.values())

    def pickle(self, value: object) -> list[bytes]:
        """Adds the definitions that the value needs."""
        pickled = Pickled(value, bool)
        if pickled.to_load or pickled.to_run:
            self._wanted = pickled.to_load + pickled.to_run
            try:
                while self._wanted:
                    self._add(self._wanted.pop())
            except BaseException:
                self._found = {definition.name: definition for definition in self.definitions}
                self._open.clear()
                raise
            if len(self._found) != len(self.definitions):
                self.definitions = tuple(self._found.values())
        return self._script.share(pickled.snapshot())

    def define_mapped(self, function: object) -> None:
        self._found[MAPPED] = Definition(MAPPED, self.pickle(function), [])
        self.definitions = tuple(self._found.values())

    def _add(self, name: str) -> None:
        if name in self._found or name not in main_namespace():
            return
        value = main_namespace()[name]
        self._open.add(name)
        stamp: list[object] = []
        if not _stamp(value, name, stamp):
            stamp.clear()
        last = self._script.globals.get(name)
        if last and self._is_current(last, stamp):
            known = last
        else:
            known = self._script.globals[name] = self._define(name, value, stamp)
            new = known.definition
            if last and (last.definition.built_on, last.definition.pieces) == (new.built_on, new.pieces):
                known.definition = last.definition
        self._open.remove(name)
        self._found[name] = known.definition
        self._wanted += known.to_run

    def _is_current(self, last: _Global, stamp: list[object]) -> bool:
        if not stamp or len(stamp) != len(last.stamp) or not all(map(operator.is_, stamp, last.stamp)):
            return False
        return self._open.isdisjoint(last.to_load) and self._add_all(last.to_load) == last.definition.built_on

    def _add_all(self, names: list[str]) -> list[Definition]:
        for name in names:
            self._add(name)
        return [self._found[name] for name in names if name in self._found]

    def _define(self, name: str, value: object, stamp: list[object]) -> _Global:
        try:
            # Definitions that refer to each other cannot all go by name, since one must be loaded first.
            pickled = Pickled(value, lambda other: other not in self._open)
        except Exception as error:
            raise pickle.PicklingError(
                f"the call uses the global '{name}', which cannot be pickled ({error}); "
                "let the pool's initializer create it instead") from error
        definition = Definition(name, pickled.snapshot(), self._add_all(pickled.to_load))
        defined = _Global(definition, pickled, stamp)
        if not module_of_method(value) and (generator := generator_of(value)) is not None:
            defined.generator, definition.copies = generator, self._script.copies_of(generator)
        return defined
