# SPDX-License-Identifier: MIT
"""Counts the primes up to its argument."""

import argparse
import math

import dwm


def is_prime(n: int) -> bool:
    return all(n % divisor for divisor in range(2, math.isqrt(n) + 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("limit", type=int)
    limit = parser.parse_args().limit

    with dwm.session(), dwm.loop(2, limit + 1, repeatable=True) as loop:
        count = loop.sum(int)
        for n in loop:
            count.value += is_prime(n)
    if dwm.rank() == dwm.leader():
        print(count.value)


if __name__ == "__main__":
    main()
