# SPDX-License-Identifier: GPL-2.0-or-later
"""What dwm.Executor promises, wherever it runs. It needs room for two interpreters, and an empty folder.

The functions are this script's own on purpose: an interpreter cannot import them.
"""

import asyncio
import concurrent.futures as futures
import contextlib
import ctypes
import dataclasses
import enum
import functools
import hashlib
import io
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
import time
import traceback
import typing
import unittest
from random import getrandbits, randrange

import dwm

PATIENCE_S = 120
MISSING = object()
scale = 2
settings = {"offset": 0}
model = None
state = {}
lock = threading.Lock()


def until(condition):
    end_s = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > end_s:
            raise AssertionError("gave up waiting")
        time.sleep(0.01)


def touch(name):
    with open(name, "a") as file:
        file.write("x")


def await_file(name):
    until(lambda: os.path.exists(name))


def hold(name):
    touch(name + ".began")
    await_file(name)
    return name


def meet(own, other):
    touch(own)
    await_file(other)
    return os.uname().nodename, os.getpid()


def scaled(x, offset=MISSING):
    return x * scale + (settings["offset"] if offset is MISSING else offset)


def load_model(name):
    global model
    model = name
    state["calls"] = 0
    return threading.Lock()


def use_model():
    state["calls"] += 1
    return model, state["calls"]


def fail_on_three(x):
    if x == 3:
        raise ValueError(f"{x} is bad")
    return x


@functools.lru_cache(maxsize=None)
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


class Colour(enum.Enum):
    RED = 1


@dataclasses.dataclass
class Point:
    x: int
    colour: Colour = Colour.RED

    def grown(self):
        return Point(self.x * scale)


class Pair(typing.NamedTuple):
    first: int
    second: int = 2


class Shape:
    kinds = []

    def __init_subclass__(cls):
        Shape.kinds.append(cls)


class Square(Shape):
    @functools.cached_property
    def sides(self):
        return 4


class Awkward(Exception):
    def __init__(self, code, detail):
        super().__init__(f"{code}: {detail}")
        self.code = code


class Unloadable:
    def __reduce__(self):
        return int, ("not a number",)


def throw(kind, *arguments):
    raise kind(*arguments)


class OnePool(unittest.TestCase):
    """These share a pool, so each also shows that those before it have left the pool whole."""

    @classmethod
    def setUpClass(cls):
        cls.pool = cls.enterClassContext(dwm.Executor(2))

    def call(self, *call, **keywords):
        return self.pool.submit(*call, **keywords).result(PATIENCE_S)

    def test_map_keeps_the_order_with_any_chunksize(self):
        for chunksize in 1, 7, 5000:
            results = self.pool.map(pow, range(3000), [2] * 2000, chunksize=chunksize)
            self.assertEqual(list(results), [x * x for x in range(2000)])
        self.assertEqual(list(self.pool.map(abs, [])), [])

    def test_map_with_a_buffersize_reads_only_so_far_ahead(self):
        items = iter(range(100))
        results = self.pool.map(abs, items, buffersize=3)
        self.assertEqual([next(results), next(results)], [0, 1])
        self.assertEqual(next(items), 5)

    def test_map_gives_the_results_before_an_exception(self):
        for chunksize in 1, 10:
            results = self.pool.map(fail_on_three, range(6), chunksize=chunksize)
            self.assertEqual([next(results) for _ in range(3)], [0, 1, 2])
            self.assertRaisesRegex(ValueError, "3 is bad", next, results)

    def test_map_times_out(self):
        self.assertRaises(futures.TimeoutError, next, self.pool.map(hold, ["late"], timeout=0.05))
        touch("late")

    def test_lambdas_closures_keywords_and_cached_functions(self):
        factor = 3
        self.assertEqual(self.call(lambda x, fn: x * factor * scale + fn, 5, fn=1), 31)
        self.assertEqual(self.call(lambda: lambda x: x + factor)(1), 4)
        self.assertEqual(self.call(fibonacci, 80), fibonacci(80))

    def test_a_call_sees_globals_as_they_were_at_submit(self):
        global scale
        submitted = []
        for scale, settings["offset"] in (3, 0), (3, 1), (4, 1), (2, 0):
            submitted.append(self.pool.submit(scaled, 10))
        self.assertEqual([future.result() for future in submitted], [30, 31, 41, 20])

    def test_interpreters_draw_different_random_numbers(self):
        def draw(own, other):
            meet(own, other)
            return getrandbits(60), randrange(1 << 60)

        first, second = self.pool.map(draw, ["draw1", "draw2"], ["draw2", "draw1"])
        self.assertEqual(len({*first, *second}), 4)

    def test_a_redefined_function_is_used_also_through_another_global(self):
        for value in 1, 2:
            exec(f"def redefined(): return {value}\ntable = [redefined]", globals())
            self.assertEqual(self.call(eval("lambda: (redefined(), table[0]())")), (value, value))

    def test_the_scripts_classes_and_sentinels_come_back_as_themselves(self):
        method = Point.grown
        self.assertEqual(self.call(Point(4).grown), Point(8))
        self.assertIs(Point.grown, method)
        self.assertEqual(self.call(dataclasses.asdict, Point(4)), {"x": 4, "colour": Colour.RED})
        self.assertEqual(self.call(lambda: Pair(1)._replace(first=3)).second, 2)
        self.assertIs(self.call(lambda: MISSING), MISSING)
        self.assertTrue(self.call(lambda shape: type(shape) is Shape.kinds[0] is Square, Square()))
        self.assertEqual(self.call(lambda: Square().sides), 4)

    def test_an_exception_has_its_remote_traceback_and_spares_the_others(self):
        submitted = [self.pool.submit(fail_on_three, x) for x in range(200)]
        error = submitted.pop(3).exception()
        self.assertIsInstance(error, ValueError)
        self.assertRegex("".join(traceback.format_exception(error)), r"in fail_on_three\n +raise ValueError")
        self.assertEqual([future.result() for future in submitted], [x for x in range(200) if x != 3])

    def test_an_exception_with_a_constructor_of_its_own_keeps_its_type(self):
        error = self.pool.submit(throw, Awkward, 7, "no luck").exception()
        self.assertEqual((type(error), str(error), error.code), (Awkward, "7: no luck", 7))

    def test_what_cannot_be_pickled_fails_its_own_call(self):
        for call, kind, text in [
            ((id, threading.Lock()), TypeError, "lock"),
            ((lambda: lock.locked(),), pickle.PicklingError, "global 'lock'"),
            ((id, Unloadable()), ValueError, "not a number"),
            ((lambda: threading.Lock(),), pickle.PicklingError, "result cannot be pickled"),
            ((Unloadable,), pickle.UnpicklingError, "not a number"),
            ((lambda: throw(KeyError, threading.Lock()),), dwm.CallError, "raised KeyError"),
        ]:
            self.assertRaisesRegex(kind, text, self.pool.submit(*call).result)

    def test_a_global_that_cannot_be_loaded_fails_only_the_calls_that_use_it(self):
        globals()["unloadable"] = Unloadable()
        for _ in range(3):
            self.assertRaisesRegex(ValueError, "not a number", self.call, eval("lambda: unloadable"))
            self.assertEqual(self.call(abs, -1), 1)

    def test_sys_exit_does_not_end_the_script(self):
        self.assertRaisesRegex(dwm.CallError, "SystemExit: 0", self.call, sys.exit, 0)

    def test_a_crash_amid_short_calls_fails_one_and_repeats_none(self):
        def crash_once(x):
            touch("ran")
            if x == 700:
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # in place of a sanitizer's handler
                ctypes.string_at(1)
            return x

        submitted = [self.pool.submit(crash_once, x) for x in range(1000)]
        self.assertRaisesRegex(dwm.CallError, "interpreter died: .*(11|SEGV)", submitted.pop(700).result)
        self.assertEqual([future.result() for future in submitted], [x for x in range(1000) if x != 700])
        self.assertEqual(os.path.getsize("ran"), 1000)

    def test_a_crash_is_seen_while_a_child_holds_the_output(self):
        def orphan():
            subprocess.Popen(["sleep", "600"])
            os._exit(3)

        self.assertRaisesRegex(dwm.CallError, "exit status 3", self.call, orphan)

    def test_no_call_waits_behind_a_long_one_in_its_batch(self):
        def short_but_two(x):
            return meet(f"at{x}", f"at{6001 - x}") if x in (3000, 3001) else None

        self.assertEqual(len(set(self.pool.map(short_but_two, range(4000)))), 3)

    def test_prints_arrive_before_the_result(self):
        def talk():
            print("from Python é")
            os.system("echo from a child; cat")
            print("unfinished", end="")

        with contextlib.redirect_stdout(io.StringIO()) as output:
            self.call(talk)
        self.assertEqual(output.getvalue(), "from Python é\nfrom a child\nunfinished")

    def test_output_from_a_thread_does_not_spoil_a_result(self):
        def noisy():
            threading.Thread(target=lambda: [os.write(1, b"\xf8\n") for _ in range(5000)]).start()
            return bytes(range(256)) * 20000

        with contextlib.redirect_stdout(io.StringIO()) as output:
            self.assertEqual(self.call(noisy), bytes(range(256)) * 20000)
            until(lambda: output.getvalue().count("\n") == 5000)

    def test_large_arguments_and_results(self):
        data = os.urandom(1 << 20) * 24
        result = self.call(lambda data: bytearray(data[::-1]), data)
        self.assertEqual(hashlib.md5(result).digest(), hashlib.md5(data[::-1]).digest())

    def test_the_folder_and_sys_path_follow_the_script(self):
        self.call(abs, 1)
        os.makedirs("inner/modules")
        with open("inner/modules/late_module.py", "w") as file:
            file.write("import os\ndef where(): return os.getcwd()\n")
        with contextlib.chdir("inner"):
            sys.path.append(os.path.abspath("modules"))
            self.assertEqual(self.call(__import__("late_module").where), os.getcwd())

    def test_as_completed_and_wait(self):
        slow, quick = self.pool.submit(hold, "slow"), self.pool.submit(abs, -1)
        self.assertEqual(futures.wait([slow, quick], return_when=futures.FIRST_COMPLETED), ({quick}, {slow}))
        completed = futures.as_completed([slow, quick])
        self.assertIs(next(completed), quick)
        touch("slow")
        self.assertIs(next(completed), slow)

    def test_a_callback_may_submit(self):
        chained = futures.Future()
        self.pool.submit(abs, -2).add_done_callback(
            lambda done: chained.set_result(self.pool.submit(scaled, done.result())))
        self.assertEqual(chained.result(PATIENCE_S).result(), 4)

    def test_asyncio(self):
        async def gather():
            loop = asyncio.get_running_loop()
            return await asyncio.gather(*(loop.run_in_executor(self.pool, scaled, x) for x in range(5)))

        self.assertEqual(asyncio.run(gather()), [0, 2, 4, 6, 8])

    def test_dask(self):
        import dask
        parts = [dask.delayed(scaled)(x) for x in range(20)]
        total, pid = dask.compute(dask.delayed(sum)(parts), dask.delayed(os.getpid)(), scheduler=self.pool)
        self.assertEqual(total, 380)
        self.assertNotEqual(pid, os.getpid())

    def test_a_forked_child_cannot_use_the_pool(self):
        self.call(abs, 1)
        if not (child := os.fork()):
            with contextlib.suppress(futures.BrokenExecutor):
                self.pool.submit(abs, 1)
                os._exit(1)
            os._exit(0)
        self.assertEqual(os.waitpid(child, 0)[1], 0)
        self.assertEqual(self.call(abs, -1), 1)


class OwnPools(unittest.TestCase):
    def test_what_the_initializer_leaves_stays_between_calls(self):
        with dwm.Executor(1, initializer=load_model, initargs=["large"]) as pool:
            self.assertEqual([pool.submit(use_model).result() for _ in range(3)],
                             [("large", 1), ("large", 2), ("large", 3)])

    def test_a_failed_initializer_breaks_the_pool(self):
        with dwm.Executor(1, initializer=fail_on_three, initargs=[3]) as pool:
            future = pool.submit(abs, 1)
            self.assertRaisesRegex(futures.BrokenExecutor, "initializer.*3 is bad", future.result)
            self.assertRaises(futures.BrokenExecutor, pool.submit, abs, 1)

    def test_interpreters_that_cannot_start_break_the_pool(self):
        with dwm.Executor(1, initializer=os._exit, initargs=[9]) as pool:
            future = pool.submit(abs, 1)
            self.assertRaisesRegex(futures.BrokenExecutor, "cannot start.*status 9", future.result)

    def test_cancel_and_shutdown(self):
        pool = dwm.Executor(1)
        running, first, second = pool.submit(hold, "one"), *(pool.submit(touch, "never") for _ in range(2))
        await_file("one.began")
        self.assertEqual((running.running(), running.cancel(), first.cancel()), (True, False, True))
        pool.shutdown(wait=False, cancel_futures=True)
        self.assertTrue(second.cancelled())
        self.assertRaisesRegex(RuntimeError, "after shutdown", pool.submit, abs, 1)
        touch("one")
        pool.shutdown()
        self.assertEqual(running.result(0), "one")
        self.assertFalse(futures.wait([first, second], 0).not_done or os.path.exists("never"))

    def test_bad_settings_are_refused(self):
        for settings in {"max_workers": 0}, {"cpus": 0}, {"mem": "lots"}, {"mem": 4 << 30}, {"gpus": 1.5}:
            self.assertRaisesRegex(ValueError, next(iter(settings)), dwm.Executor, **settings)


class Logic(unittest.TestCase):
    """These start no interpreter."""

    def test_replies_and_prints_are_told_apart_wherever_the_stream_is_cut(self):
        from dwm._protocol import PRINTED, RESULT, Decoder, encode
        marker, large = b"\xf8" + bytes(range(11)), [os.urandom(5000), b"end"]
        stream = b"a\xf8".join([*encode(marker, RESULT, 1, large), *encode(marker, RESULT, 2, [b"small"])])
        for size in 1, 5, 4096, len(stream):
            decoder = Decoder(marker)
            got = [each for at in range(0, len(stream), size) for each in decoder.feed(stream[at:at + size])]
            self.assertEqual([each for each in got if each[0] == RESULT],
                             [(RESULT, 1, b"".join(large)), (RESULT, 2, b"small")])
            self.assertEqual(b"".join(body for kind, _, body in got if kind == PRINTED), b"a\xf8" * 4)

    def test_only_calls_that_were_seen_to_be_short_are_sent_ahead(self):
        from dwm._pace import MOST_AHEAD, Pace
        pace = Pace()
        for _ in range(5000):
            pace.note("quick", 1e-6)
            pace.note("slow", 1)
        pace.note("new", 1e-6)
        self.assertEqual([pace.depth(node) for node in ("quick", "slow", "new", "unknown")],
                         [MOST_AHEAD, 1, 1, 1])

    def test_a_slow_node_leaves_the_last_calls_to_faster_ones_unless_those_are_overdue(self):
        from dwm._pace import Pace
        pace = Pace()
        pace.note("fast", 1)
        pace.note("slow", 4)
        self.assertEqual([pace.is_too_slow("slow", waiting, [("fast", 0.5)]) for waiting in (1, 3, 4)],
                         [True, True, False])
        for node, busy in ("slow", ("fast", 3)), ("slow", ("slow", 3.9)), ("fast", ("slow", 3.9)):
            self.assertFalse(pace.is_too_slow(node, 1, [busy]))

    def test_calls_with_the_same_large_argument_hold_it_once(self):
        from dwm._definitions import Script, Snapshot
        script, data = Script(), bytearray(1 << 20)
        calls = [Snapshot(script).pickle((x, data)) for x in (1, 1000)]
        first, second = (max(pieces, key=len) for pieces in calls)
        data[500000] = 1
        self.assertIs(first, second)
        self.assertEqual((first[500000], max(Snapshot(script).pickle((1, data)), key=len)[500000]), (0, 1))


if __name__ == "__main__":
    unittest.main()
