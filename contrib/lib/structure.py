# SPDX-License-Identifier: GPL-2.0-or-later
"""Checks the shape of the code, and prints each breach.

usage: structure.py includes SRC            against SRC/layers and the rules below
       structure.py circles SRC OBJECTS     OBJECTS is the build's own src folder
"""
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

# Each folder inside these has a line of its own.
FAMILIES = ("plugins", "sdwm", "services")
CLIENTS = ("bindings", "libdwm", "sdwm")
# Two programs may give one name to different functions, so each has its own graph.
PROGRAMS = (
    ("broker", "services", "overlay", "sched", "wire", "common"),
    ("sdwm/run", "sdwm/client", "sdwm/bcast", "libdwm", "overlay", "sched", "wire", "common"),
)


@dataclass
class Layer:
    uses: list[str]
    public: list[str]


def expand(word: str) -> list[str]:
    """Makes a/b.h and a/c.h of a/{b,c}.h."""
    match = re.fullmatch(r"(.*)\{(.*)\}(.*)", word)
    return [match[1] + choice + match[3] for choice in match[2].split(",")] if match else [word]


def read_layers(src: Path) -> dict[str, Layer]:
    layers = {}
    for line in (src / "layers").read_text().splitlines():
        folder, _, rest = line.partition("#")[0].strip().partition(":")
        uses, _, public = rest.partition("|")
        if folder:
            layers[folder] = Layer(
                [name for word in uses.split() for name in expand(word)],
                [f"{folder}/{name}" for name in public.split()],
            )
    return layers


def folder_of(file: str) -> str:
    parts = file.split("/")
    return "/".join(parts[:2]) if parts[0] in FAMILIES and len(parts) > 2 else parts[0]


def is_service(folder: str) -> bool:
    return folder.startswith("services/")


def is_messages(file: str) -> bool:
    return is_service(file) and file.endswith("/messages.h")


def includes_of(src: Path, file: str) -> Iterator[tuple[int, str]]:
    """The line and the path within src of each of DWM's own headers, however it is spelled."""
    for number, line in enumerate((src / file).read_text().splitlines(), 1):
        match = re.match(r'\s*#\s*include\s*(["<])(.*?)[">]', line)
        if not match:
            continue
        places = [(src / file).parent, src] if match[1] == '"' else [src]
        found = [place / match[2] for place in places if (place / match[2]).is_file()]
        if found:
            yield number, os.path.relpath(found[0], src)


def judge_include(layers: dict[str, Layer], file: str, header: str) -> str | None:
    """Why the file may not include the header, if it may not."""
    own, other = folder_of(file), folder_of(header)
    is_public = other in layers and header in layers[other].public
    if file in layers[own].public and is_service(other) and not is_public:
        return "a public header passes on only public headers"
    if is_messages(file) and other not in ("common", "wire"):
        return "clients include these messages, which therefore need only common and wire"
    if other in (own, "common"):
        return None
    if own == "common":
        return "common includes nothing else"
    if is_service(other):
        if own.split("/")[0] in CLIENTS:
            if not is_messages(header):
                return "a client knows only a service's messages"
        elif own != "broker" and not is_service(own):
            return f"{own} knows no service"
        elif not is_public:
            return f"that is no public header of {other}"
    if not any(fnmatch(other, use) or header == use for use in layers[own].uses):
        return f"src/layers does not allow that to {own}"
    return None


def exposed_state(header: str) -> Iterator[str]:
    """State is a struct with a tag, one that a function hands out for writing, or a variable."""
    code = re.sub(r"//.*", "", header)
    yield from re.findall(r"\bstruct\s+\w+(?=\s*\{)", code)
    for name in sorted(set(re.findall(r"^(\w+) \*\w+\(", code, re.MULTILINE))):
        if re.search(rf"\}}\s*{name};", code):
            yield name
    yield from re.findall(r"^extern (?!const )[^;(]*(?=;)", code, re.MULTILINE)


def check_table(src: Path, layers: dict[str, Layer]) -> Iterator[str]:
    for folder, layer in layers.items():
        for name in [folder, *layer.uses, *layer.public]:
            if not any(src.glob(name)):
                yield f"src/layers: there is no src/{name}"
        for header in filter(is_messages, layer.public):
            yield f"src/layers: {header} cannot be public; a service's messages are for its clients"


def check_includes(src: Path) -> Iterator[str]:
    layers = read_layers(src)
    yield from check_table(src, layers)
    for file in sorted(str(path.relative_to(src)) for path in src.rglob("*.[ch]")):
        folder = folder_of(file)
        if folder not in layers:
            yield f"src/{file}: add a line for {folder} to src/layers"
            continue
        for number, header in includes_of(src, file):
            if fault := judge_include(layers, file, header):
                yield f"src/{file}:{number}: includes {header}, but {fault}"
        if file in layers[folder].public:
            for state in exposed_state((src / file).read_text()):
                yield f"src/{file}: exposes the state in `{state}`; make it an opaque type"


def object_of(objects: Path, file: Path) -> Path | None:
    """Automake may put a target's name in front, and libtool may use .libs. Older ones are left over."""
    found = [
        path
        for folder in (objects / file.parent, objects / file.parent / ".libs")
        for pattern in (f"{file.stem}.o", f"*-{file.stem}.o")
        for path in folder.glob(pattern)
    ]
    return max(found, key=os.path.getmtime) if found else None


def read_calls(objects: dict[str, Path]) -> dict[str, dict[str, list[str]]]:
    """For each file, the files whose functions or variables it uses, and the names of those."""
    file_of = {str(path): file for file, path in objects.items()}
    listing = subprocess.check_output(["nm", "--portability", "-A", "-g", *file_of], text=True)
    symbols = re.findall(r"^(.*): (\S+) (\S)", listing, re.MULTILINE)
    homes = {name: file_of[path] for path, name, kind in symbols if kind not in "Uvw"}
    calls: dict[str, dict[str, list[str]]] = {file: {} for file in objects}
    for path, name, kind in symbols:
        if kind in "Uvw" and name in homes:
            calls[file_of[path]].setdefault(homes[name], []).append(name)
    return calls


def reach(calls: dict[str, dict[str, list[str]]], start: str) -> set[str]:
    seen: set[str] = set()
    waiting = [start]
    while waiting:
        news = calls[waiting.pop()].keys() - seen
        seen |= news
        waiting += news
    return seen


def describe_circles(calls: dict[str, dict[str, list[str]]]) -> Iterator[str]:
    reached = {file: reach(calls, file) for file in calls}
    circles = {tuple(sorted(other for other in reached[file] if file in reached[other])) for file in calls}
    for circle in circles - {()}:
        yield f"{len(circle)} files call each other in a circle:" + "".join(
            f"\n    src/{file} -> src/{other}: {' '.join(calls[file][other])}"
            for file in circle
            for other in circle
            if other in calls[file]
        )


def check_circles(src: Path, built: Path) -> Iterator[str]:
    for folders in PROGRAMS:
        objects = {}
        for file in (path.relative_to(src) for folder in folders for path in (src / folder).rglob("*.c")):
            if path := object_of(built, file):
                objects[str(file)] = path
            else:
                yield f"src/{file} has no object in {built}"
        if objects:
            yield from describe_circles(read_calls(objects))


def main(words: list[str]) -> int:
    if len(words) == 2 and words[0] == "includes":
        breaches = list(check_includes(Path(words[1])))
    elif len(words) == 3 and words[0] == "circles":
        breaches = sorted(set(check_circles(Path(words[1]), Path(words[2]))))
    else:
        print(__doc__, file=sys.stderr)
        return 2
    for breach in breaches:
        print(breach)
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
