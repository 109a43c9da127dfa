# SPDX-License-Identifier: GPL-2.0-or-later
"""Checks that the manual points only at what exists, and prints each fault.

usage: manual.py TOP [CHECK...]     the checks are links, reach, mentions and names; the default is all
"""
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote

FOLDERS = ("contrib", "docs", "m4", "src", "tests", ".ci")
# What a release wrote is never changed.
FROZEN = Path("tests/releases")
GUIDE = Path("docs/guides/contributor.md")


@cache
def all_files() -> list[Path]:
    files = [Path(name) for name in ("README", "Makefile.am", "configure.ac")] + list(Path().glob("*.md"))
    files += [path for folder in FOLDERS for path in Path(folder).rglob("*")]
    return sorted(path for path in files
                  if path.is_file() and FROZEN not in path.parents and "__pycache__" not in path.parts)


def pages() -> list[Path]:
    return [path for path in all_files() if path.suffix == ".md"]


@cache
def prose_of(page: Path) -> str:
    """The text with its fenced blocks blanked, so that the lines keep their numbers."""
    fenced = r"^ *(`{3,})[^`\n]*\n.*?^ *\1$"
    return re.sub(fenced, lambda block: "\n" * block[0].count("\n"), page.read_text("utf-8"),
                  flags=re.M | re.S)


@cache
def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them. The second heading with the same words gets -1."""
    anchors = set()
    seen: Counter[str] = Counter()
    for heading in re.findall(r"^#+ +(.*?) *$", prose_of(page), re.M):
        words = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", heading).lower()
        anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def place(path: Path, text: str, offset: int) -> str:
    line = text.count("\n", 0, offset) + 1
    return f"{path}:{line}"


def links_of(page: Path) -> Iterator[tuple[str, Path, str]]:
    """The place, the file and the anchor of each relative link."""
    text = prose_of(page)
    for link in re.finditer(r"`[^`]*`|\]\(([^)\s]+)[^)]*\)|^\[[^]]+\]: +(\S+)", text, re.M):
        target = link[1] or link[2]
        if target and not re.match(r"[a-z]+:", target):
            name, _, anchor = unquote(target).partition("#")
            file = Path(os.path.normpath(page.parent / name)) if name else page
            yield place(page, text, link.start()), file, anchor


def check_target(where: str, file: Path, anchor: str) -> Iterator[str]:
    if not file.exists():
        yield f"{where}: there is no {file}"
    elif anchor and file.suffix == ".md" and anchor not in anchors_of(file):
        yield f"{where}: {file} has no heading for #{anchor}"


def check_links() -> Iterator[str]:
    for page in pages():
        for link in links_of(page):
            yield from check_target(*link)


def check_reach() -> Iterator[str]:
    unreached = set(pages()) - {Path("README.md")}
    waiting = [Path("README.md")]
    while waiting:
        found = unreached & {file for _, file, _ in links_of(waiting.pop())}
        unreached -= found
        waiting += found
    for page in sorted(unreached):
        yield f"{page}: no chain of links leads here from README.md"


def check_mentions() -> Iterator[str]:
    """Pages that are named in code, scripts and man pages."""
    for path in all_files():
        text = "" if path.suffix == ".md" else path.read_text("utf-8", "replace")
        for name in re.finditer(r"(?:\bdocs|@docdir@)/([\w/-]+\.md)(?:#([\w-]+))?", text):
            yield from check_target(place(path, text, name.start()), Path("docs", name[1]), name[2])


def defines(file: Path, function: str) -> bool:
    definition = rf"^\w[^\n;=(]*\b{function}\([^;{{]*\)\n\{{"
    return file.is_file() and bool(re.search(definition, file.read_text("utf-8"), re.M))


def check_names() -> Iterator[str]:
    """In the contributor's guide, a function() is in a file that its paragraph or list item names."""
    text = prose_of(GUIDE)
    made_by_reader = [Path(name) for name in re.findall(r'title="(.*?)"', GUIDE.read_text("utf-8"))]
    for part in re.finditer(r"^.+(?:\n(?!\d+\. |- |\|).+)*", text, re.M):
        where = place(GUIDE, text, part.start())
        names = re.findall(r"`([^`]+)`", part[0])
        paths = [name for name in names if name.split("/")[0] in FOLDERS and re.fullmatch(r"[\w./*-]+", name)]
        paths += [f"tests/cluster/{name}" for name in names if re.fullmatch(r"[\w*]+\.bats", name)]
        paths += [f"tests/*/{name}.c" for name in names if re.fullmatch(r"[\w*]+_test", name)]
        for path in paths:
            is_example = any(Path(path) in (made, made.parent) for made in made_by_reader)
            if not is_example and not any(Path().glob(path)):
                yield f"{where}: there is no {path}"
        for name in names:
            if re.fullmatch(r"\w+\(\)", name) and not any(defines(Path(path), name[:-2]) for path in paths):
                yield f"{where}: no file that is named here defines {name}"


def main() -> int:
    checks = {"links": check_links, "reach": check_reach, "mentions": check_mentions, "names": check_names}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(checks):
        sys.exit(__doc__)
    os.chdir(sys.argv[1])
    faults = [fault for name in sys.argv[2:] or checks for fault in checks[name]()]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
