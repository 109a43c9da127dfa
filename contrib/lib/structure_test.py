# SPDX-License-Identifier: GPL-2.0-or-later
"""Each rule of structure.py fails on a small tree that breaks it."""
import subprocess
import tempfile
import unittest
from pathlib import Path

import structure

# It allows too much, so that the rules are seen to outrank it.
LAYERS = """
common: overlay
overlay: services/a  # a comment
sched:
services/a: overlay services/b | a.h
services/b: overlay | b.h
libdwm: overlay/{link,need}.h services/a
"""
FILES = """common/clock.h overlay/link.h overlay/need.h overlay/root.h sched/sched.h libdwm/dwm.h
services/a/a.h services/a/messages.h services/a/state.h services/b/b.h services/b/messages.h
services/b/state.h""".split()


class Tree(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.src = Path(folder.name)

    def write(self, file: str, text: str) -> None:
        (self.src / file).parent.mkdir(parents=True, exist_ok=True)
        (self.src / file).write_text(text)


class Includes(Tree):
    def breaches(self, file: str, text: str) -> str:
        self.write("layers", LAYERS)
        for name in FILES:
            self.write(name, "")
        self.write(file, text)
        found = "\n".join(structure.check_includes(self.src))
        (self.src / file).unlink()
        return found

    def test_what_is_allowed_passes(self) -> None:
        for file, header in [
            ("sched/x.c", "common/clock.h"),
            ("services/a/x.c", "services/b/b.h"),
            ("services/a/x.c", "state.h"),
            ("services/a/a.h", "services/b/b.h"),
            ("libdwm/x.c", "services/a/messages.h"),
            ("libdwm/x.c", "overlay/need.h"),
        ]:
            self.assertEqual(self.breaches(file, f'#include "{header}"'), "")

    def test_each_forbidden_include_is_named(self) -> None:
        for file, header, reason in [
            ("overlay/x.c", '"services/a/a.h"', "overlay knows no service"),
            ("overlay/x.c", "<services/a/messages.h>", "overlay knows no service"),
            ("common/x.c", '"overlay/link.h"', "common includes nothing else"),
            ("services/a/x.c", '"services/b/messages.h"', "no public header"),
            ("services/a/x.c", '"../b/state.h"', "no public header"),
            ("services/a/a.h", '"services/a/state.h"', "only public headers"),
            ("services/a/a.h", '"services/a/messages.h"', "only public headers"),
            ("services/a/messages.h", '"services/a/state.h"', "only common and wire"),
            ("services/b/x.c", '"services/a/a.h"', "does not allow"),
            ("libdwm/x.c", '"services/a/a.h"', "only a service's messages"),
            ("libdwm/x.c", '"overlay/root.h"', "does not allow"),
            ("services/c/x.c", '"common/clock.h"', "add a line"),
        ]:
            self.assertIn(reason, self.breaches(file, f"#include {header}"))

    def test_a_public_header_shows_no_state(self) -> None:
        plain = "typedef struct {\n    int n;\n} a_t;\n"
        for text in ["struct a {\n    int n;\n};", plain + "a_t *a_create(void);", "extern int a_count;"]:
            self.assertIn("exposes", self.breaches("services/a/a.h", text))
        for text in ["typedef struct a a_t;\na_t *a_create(void);", plain + "const a_t *a_view(void);"]:
            self.assertEqual(self.breaches("services/a/a.h", text), "")

    def test_the_table_is_checked(self) -> None:
        self.assertIn("no src/gone", self.breaches("layers", LAYERS + "gone:"))
        self.assertIn("cannot be public", self.breaches("layers", LAYERS.replace("| b.h", "| messages.h")))


class Circles(Tree):
    def build(self, file: str, callee: str) -> None:
        name = Path(file).name
        self.write(f"{file}.c", f"void {callee}(void); void {name}(void) {{ {callee}(); }}")
        subprocess.run(["cc", "-c", f"{name}.c", "-o", f"lib_la-{name}.o"], cwd=(self.src / file).parent)

    def breaches(self) -> str:
        return "\n".join(structure.check_circles(self.src, self.src))

    def test_a_chain_passes_until_it_is_closed(self) -> None:
        self.build("services/a/first", "second")
        self.build("services/a/second", "third")
        self.build("overlay/third", "elsewhere")
        self.assertEqual(self.breaches(), "")
        self.build("overlay/third", "first")
        self.assertIn("3 files", self.breaches())
        self.assertIn("src/overlay/third.c -> src/services/a/first.c: first", self.breaches())

    def test_a_file_that_is_not_built_fails(self) -> None:
        self.write("libdwm/new.c", "")
        self.assertIn("has no object", self.breaches())


if __name__ == "__main__":
    unittest.main()
