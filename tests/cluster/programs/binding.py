# SPDX-License-Identifier: MIT
"""Uses the Python module as languages.bats asks: binding.py CASE [ARGUMENT...]. Each rank checks."""

import array
import concurrent.futures
import contextlib
import os
import signal
import stat
import struct
import sys
import time
import unittest

import dwm

expect = unittest.TestCase()


def reductions():
    base = 1 << 40
    with dwm.loop(base - 500, base + 500, repeatable=True) as loop:
        exact, halves, least, most = loop.sum(int), loop.sum(), loop.min(int), loop.max(float)
        digits = loop.sum(array.array("i", [7] * 3))
        expect.assertEqual((exact.value, least.value, list(digits)), (0, 2**63 - 1, [0, 0, 0]))
        for i in loop:
            exact.value += i * 4096 + 1
            halves.value += 0.5
            least.value = min(least.value, i)
            most.value = max(most.value, -i)
            digits[(i - base) % 3] += 1
    expect.assertEqual(exact.value, sum(range(base - 500, base + 500)) * 4096 + 1000)
    expect.assertEqual((halves.value, least.value, most.value), (500, base - 500, 500 - base))
    expect.assertEqual(list(digits), [333, 334, 333])
    expect.assertFalse(loop.cancelled)


def resumed():
    with dwm.loop(-5000, 5000) as loop:
        count = loop.sum(int)
        while any(True for _ in loop):
            count.value += 1
    expect.assertEqual((count.value, loop.cancelled), (10000, False))


def results():
    got = []
    with dwm.loop(0, 50, single=True) as loop:
        loop.gather(lambda rank, data: got.append((rank, data)))
        for packet in loop.ranges():
            expect.assertEqual(len(packet), 1)
            loop.result(bytearray([dwm.rank()]) * packet[0])
    expect.assertEqual(sorted(len(data) for _, data in got), [] if dwm.rank() else list(range(50)))
    expect.assertTrue(all(data == bytes([rank]) * len(data) for rank, data in got))


def tree():
    leaves = []
    with dwm.pool(repeatable=True) as pool:
        count, best = pool.sum(int), pool.bound(0, maximize=True)
        pool.gather(lambda rank, data: leaves.append(data))
        if dwm.rank() == dwm.size() - 1:
            pool.put(b"")
        for path in pool:
            count.value += 1
            if len(path) < 8:
                pool.put(path + b"\0", priority=-1)
                pool.put(memoryview(path + b"\1"))
            else:
                best.value = max(best.value, sum(path))
                pool.result(path)
    expect.assertEqual((count.value, best.value, pool.cancelled), (511, 8, False))
    expect.assertEqual([len(leaves), len(set(leaves))], [0, 0] if dwm.rank() else [256, 256])


def priorities():
    with dwm.pool() as pool:
        for priority in 1, 3, -2, 2:
            pool.put(struct.pack("b", priority), priority)
        expect.assertEqual([struct.unpack("b", packet)[0] for packet in pool], [3, 2, 1, -2])


def largest():
    packet = os.urandom(dwm.PACKET_MAX)
    with dwm.pool() as pool:
        pool.put(packet)
        expect.assertTrue([taken for taken in pool] == [packet])


def cancel():
    with dwm.loop(0, 1000, single=True) as loop:
        best = loop.bound(float("inf"))
        for i in loop:
            if dwm.rank() == 0:
                best.value = -3
                break
            while not dwm.progress():
                time.sleep(0.01)
    expect.assertEqual((loop.cancelled, best.value), (True, -3))


def broadcasts():
    root = dwm.size() - 1
    numbers = array.array("d", [dwm.rank()] * 200_000)
    dwm.bcast(numbers, root)
    expect.assertEqual(set(numbers), {root})
    expect.assertEqual(dwm.bcast_bytes(b"ab\0" * (dwm.rank() + 1), root), b"ab\0" * dwm.size())
    expect.assertEqual(dwm.bcast_bytes(b"x" * dwm.rank()), b"")
    expect.assertEqual((dwm.leader(), dwm.error()), (0, ""))
    expect.assertTrue(stat.S_ISSOCK(os.fstat(dwm.fileno()).st_mode))


def arrays():
    import numpy

    rows = {}
    with dwm.loop(0, 1200) as loop:
        table, most = loop.sum(numpy.ones((3, 4), numpy.int64)), loop.max(numpy.empty(2))
        loop.sum(numpy.empty(0, numpy.int32))
        for bad, error in [(numpy.empty(2, "f4"), TypeError), (numpy.empty(2, "u8"), TypeError),
                           (numpy.empty(2, numpy.dtype("f8").newbyteorder()), TypeError),
                           (numpy.empty(4)[::2], ValueError), (numpy.empty(2, object), TypeError)]:
            expect.assertRaises(error, loop.sum, bad)

        @loop.gather
        def take(rank, data):
            row = numpy.frombuffer(data, numpy.int64)
            rows[row[0]] = list(row)

        for packet in loop.ranges():
            items = numpy.arange(packet.start, packet.stop)
            numpy.add.at(table, (items % 3, items % 4), 1)
            numpy.maximum(most, [items.max(), -items.min()], out=most)
            for i in items:
                loop.result(numpy.arange(i, i + 4)[::2])
    expect.assertEqual((table.tolist(), most.tolist()), ([[100] * 4] * 3, [1199, 0]))
    expect.assertEqual(rows, {} if dwm.rank() else {i: [i, i + 2] for i in range(1200)})
    table += dwm.rank()
    dwm.bcast(table, numpy.int64(1))
    expect.assertEqual(table.tolist(), [[101] * 4] * 3)


def bad_arguments():
    expect.assertRaisesRegex(OverflowError, "hi is", dwm.loop, 0, 2**63)
    expect.assertRaises(TypeError, dwm.loop, 0, 1e6)
    expect.assertRaisesRegex(OverflowError, "root is", dwm.bcast, bytearray(1), 2**32)
    expect.assertRaisesRegex(TypeError, "read-only", dwm.bcast, b"fixed")
    with dwm.pool() as pool:
        count, numbers = pool.sum(int), pool.sum(array.array("q", [0]))
        expect.assertRaises(OverflowError, setattr, count, "value", 2**63)
        expect.assertRaises(TypeError, setattr, count, "value", 0.5)
        expect.assertRaises(AttributeError, setattr, count, "val", 1)
        expect.assertRaises(BufferError, numbers.append, 1)
        expect.assertRaisesRegex(TypeError, "int, float or an array", pool.sum, 0)
        expect.assertRaises(TypeError, pool.put, "text")
        expect.assertRaises(TypeError, pool.put, 5)
        expect.assertRaisesRegex(OverflowError, "priority is", pool.put, b"", 2**31)
        expect.assertEqual([packet for packet in pool], [])
    numbers.append(1)


def killed():
    with dwm.loop(0, 200, repeatable=True, single=True) as loop:
        total = loop.sum(int)
        for i in loop:
            total.value += i
            if dwm.rank() == 0:
                open("dying", "w").close()
                os.kill(os.getpid(), signal.SIGKILL)
            while not os.path.exists("dying"):
                time.sleep(0.01)
    if dwm.rank() == dwm.leader():
        print(f"rank {dwm.rank()} has {total.value}")


def leave(how):
    with dwm.loop(0, 100, repeatable=True) as loop:
        for i in loop:
            if i == 50:
                sys.exit(0) if how == "exit" else 1 / 0
    print("finished")


def linger():
    """The rank that failed catches its exception, and stays until the others have heard."""
    try:
        leave("raise")
    except ZeroDivisionError:
        while sum(name.startswith("heard.") for name in os.listdir()) < dwm.size() - 1:
            time.sleep(0.01)
    except dwm.Error:
        open(f"heard.{dwm.rank()}", "w").close()


def bad_gather(how):
    def take(rank, data):
        dwm.progress() if how == "call" else 1 / 0

    with dwm.loop(0, 100, repeatable=how == "late") as loop:
        loop.gather(take)
        for _ in loop:
            with contextlib.suppress(*[ZeroDivisionError] * (how == "caught")):
                loop.result(b"")
            if how == "late":
                break
    if dwm.rank() == 0:
        print("finished")


def ahead(how):
    """Asks for items before the earlier ones are done."""
    def add(i):
        total.value += i

    with dwm.loop(0, 100, repeatable=how.startswith("late")) as loop:
        total, numbers = loop.sum(int), loop.sum(array.array("q", [0]))
        loop.gather(lambda rank, data: None)
        with concurrent.futures.ThreadPoolExecutor(2) as threads:
            if how in ("list", "sorted"):
                list(loop) if how == "list" else sorted(loop.ranges(), key=len)
            elif how == "late":
                total.value += sum(threads.map(abs, loop))
            elif how == "late_array":
                numbers[0] += sum(i for i in loop)
            else:
                # Nothing looks at the threads' exceptions.
                threads.map(add if how == "thread" else lambda i: loop.result(b""), loop)
    print("finished")


def wrapped(items):
    try:
        for item in items:
            yield item
    finally:
        sys.stdout.flush()


def invert(items):
    for i in wrapped(items):
        with contextlib.nullcontext():
            1 / (i - 50)


def caught(how):
    with dwm.loop(0, 100, single=True) if how != "pool" else dwm.pool() as work:
        with contextlib.suppress(ZeroDivisionError):
            if how == "helper":
                invert(work)
            elif how == "argument":
                invert(iter(work))
            elif how == "passed_on":
                for i in (i - 50 for i in work):
                    1 / i
            elif how == "expression":
                sum(1 / (packet[0] - 50) for packet in work.ranges())
            elif how == "pool":
                work.put(b"")
                for packet in work:
                    1 / len(packet)
            else:
                for _, i in enumerate(work):
                    1 / (i - 50)
    print("finished")


def early_exits():
    def returns(items):
        for i in items:
            with contextlib.nullcontext():
                return i + 1

    def breaks_in_handler(items):
        for _ in items:
            try:
                1 / 0
            except ZeroDivisionError:
                break

    def keeps_iterator(items):
        kept = iter(items)
        for _ in kept:
            break
        kept = None

    for leave_early in (returns, breaks_in_handler, keeps_iterator, lambda items: returns(wrapped(items)),
                        lambda items: returns(wrapped(iter(items))),
                        lambda items: next(wrapped(iter(items)), 0),
                        lambda items: any(True for _ in items), lambda items: any(map(str, items))):
        with dwm.loop(0, 100) as loop:
            leave_early(loop)
        expect.assertTrue(loop.cancelled)


def goes_on():
    """A new "for" after an exception skips only the item that raised it."""
    with dwm.loop(0, 100) as loop:
        count = loop.sum(int)
        for _ in range(2):
            with contextlib.suppress(ZeroDivisionError):
                for i in loop:
                    count.value += (i - 50) // (i - 50)
    expect.assertEqual((count.value, loop.cancelled), (99, False))


def expressions():
    with concurrent.futures.ThreadPoolExecutor(2) as threads:
        with dwm.loop(0, 100) as loop:
            first = loop.sum(int)
            first.value += sum(i for i in loop)
        with dwm.loop(0, 100, repeatable=True) as loop:
            second = loop.sum(int)
            for packet in loop.ranges():
                second.value += sum(threads.map(abs, packet))
    expect.assertEqual((first.value, second.value), (4950, 4950))


def orderly():
    for case in early_exits, goes_on, expressions:
        case()


def waits_in_libdwm(pid):
    with open(f"/proc/{pid}/stat") as file:
        return file.read().split()[2] == "S"


def signal_in_gather():
    """Rank 0 gets a signal while it waits, and then a result. Both ranks are on one node."""
    signal.signal(signal.SIGUSR1, lambda *_: 1 / 0)
    pid = int(dwm.bcast_bytes(str(os.getpid()).encode()))
    with dwm.pool() as pool:
        pool.gather(lambda rank, data: None)
        if dwm.rank() == 1:
            pool.put(b"")
        for _ in pool:
            if dwm.rank() == 0:
                pool.put(b"")
                continue
            while not waits_in_libdwm(pid):
                time.sleep(0.01)
            os.kill(pid, signal.SIGUSR1)
            pool.result(b"")
    print("finished")


def stale():
    with dwm.loop(0, 0) as old:
        pass
    with dwm.loop(0, 10):
        next(iter(old))


def disagree():
    with dwm.loop(0, 10 + dwm.rank()) as loop:
        next(iter(loop))


def wait():
    """Rank 1 waits for a broadcast that never comes."""
    if dwm.rank() == 0:
        time.sleep(600)
    with open("pid.tmp", "w") as file:
        print(os.getpid(), file=file)
    os.rename("pid.tmp", "pid")
    dwm.bcast(bytearray(1))


def least_packet():
    with dwm.loop(0, 100) as loop:
        loop.least(100)
        expect.assertIn([packet for packet in loop.ranges()], ([], [range(100)]))


def everything():
    for case in least_packet, reductions, resumed, results, tree, cancel, broadcasts, bad_arguments:
        case()
    expect.assertNotIn("numpy", sys.modules)


def alone():
    priorities()
    largest()


def quits():
    print("ok")
    sys.exit()


if __name__ == "__main__":
    # A shell's background job, as bats makes, would ignore it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with dwm.session():
        globals()[sys.argv[1]](*sys.argv[2:])
    expect.assertIs(signal.getsignal(signal.SIGINT), signal.default_int_handler)
    expect.assertIs(sys.unraisablehook, sys.__unraisablehook__)
    print("ok")
