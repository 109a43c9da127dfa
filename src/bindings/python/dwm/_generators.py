# SPDX-License-Identifier: MIT
"""The script's global random generators. Plain copies would give every interpreter the same numbers."""

from __future__ import annotations

import random
import sys
from types import BuiltinMethodType, MethodType
from typing import Any


def generator_of(value: object) -> Any:
    """The generator that this is, or is a method of; or None."""
    if isinstance(value, (MethodType, BuiltinMethodType)):
        value = value.__self__
    kinds: list[type] = [random.Random]
    if numpy := sys.modules.get("numpy.random"):
        kinds += numpy.Generator, numpy.BitGenerator, numpy.RandomState
    return value if issubclass(type(value), tuple(kinds)) else None


def is_numpys_own(value: object) -> bool:
    """The one behind `numpy.random.rand`, which SciPy's distributions also hold."""
    return value is not None and value is getattr(sys.modules.get("numpy.random.mtrand"), "_rand", None)


def numpys_own() -> Any:
    return __import__("numpy.random").random.mtrand._rand


def branch(generator: Any, copy: int) -> None:
    """Moves it to a stream that depends on its state and on the copy's number. Copy 0 stays as it is."""
    if copy == 0:
        return
    if isinstance(generator, random.Random):
        generator.seed(copy << 256 | generator.getrandbits(256))
        return
    numpy = sys.modules["numpy.random"]
    bits = getattr(generator, "bit_generator", None) or getattr(generator, "_bit_generator", generator)
    state = type(bits)(numpy.SeedSequence(bits.random_raw(8).tolist(), spawn_key=(copy,))).state
    if isinstance(generator, numpy.RandomState):
        generator.set_state(state)  # which also drops a normal deviate that it has in store
    else:
        bits.state = state
