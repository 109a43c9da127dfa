# SPDX-License-Identifier: MIT
"""How long one function's calls take on each node, and what follows for dealing them. It has no clock."""

from __future__ import annotations

from collections.abc import Iterable

# An interpreter holds calls for so long ahead, which hides the round trip even to a node under a CPU quota.
AHEAD_S = 0.05
MOST_AHEAD = 1024
# A smaller difference between two nodes' times may be chance.
_FASTER = 1.25
_LEAST_WEIGHT = 0.1


class Pace:
    def __init__(self) -> None:
        self._nodes: dict[str, tuple[int, float]] = {}

    def note(self, node: str, seconds: float) -> None:
        count, mean_s = self._nodes.get(node, (0, 0.0))
        self._nodes[node] = count + 1, mean_s + (seconds - mean_s) * max(1 / (count + 1), _LEAST_WEIGHT)

    def forget(self) -> None:
        self._nodes.clear()

    def mean_s(self, node: str) -> float:
        """0 if it is unknown."""
        return self._nodes.get(node, (0, 0.0))[1]

    def depth(self, node: str) -> int:
        """How many calls an interpreter there may hold. It grows as more are seen to be short."""
        count, mean_s = self._nodes.get(node, (0, 0.0))
        return max(1, min(count, MOST_AHEAD, int(AHEAD_S / max(mean_s, 1e-9))))

    def is_too_slow(self, node: str, waiting: int, busy: Iterable[tuple[str, float]]) -> bool:
        """Whether faster interpreters would end all the waiting calls before one on this node ended one.

        `busy` has the node of each that runs such a call, and for how long it has.
        """
        own_s = self.mean_s(node)
        if own_s < AHEAD_S:
            return False
        for other, elapsed_s in busy:
            mean_s = self.mean_s(other)
            # One that is overdue may take any time, or be waiting for the very call that is held back.
            if 0 < mean_s * _FASTER < own_s and elapsed_s < 2 * mean_s:
                waiting -= int((own_s - max(mean_s - elapsed_s, 0)) / mean_s)
                if waiting <= 0:
                    return True
        return False
