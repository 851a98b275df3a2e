"""Writes into an unpacked wheel the licence notices of all the code from others that it holds.

That code is found from the build itself: every header compiled, archive linked and library bundled.
"""

import argparse
import os
import re
import subprocess
from pathlib import Path

import origins

# glibc's and GCC's headers and archives ask for no notice in what is compiled with them.
TOOLCHAIN = re.compile(r"glibc|linux|gcc-\d+|libxcrypt")
# These licences ask that recipients be told where to get the source.
NEEDS_SOURCE = re.compile(r"LGPL|\bMPL")
# Anything shorter refers to a licence instead of stating it.
SHORTEST_NOTICE = 500

INTRODUCTION = """\
This wheel holds code from the components below. Each one's notice is in the file of its name.

The libraries under the LGPL are separate shared objects in vergence/lib, and you may replace them with your
own builds. They are built from the source named here; packaging/slim-vips in Vergence's source gives libvips'
options. packaging/bundle.py then strips them, and changes the lib that begins each file's name to libvg_.

This software is based in part on the work of the Independent JPEG Group.
"""


def compiled_in(build: Path) -> set[Path]:
    """The headers and static libraries that a Ninja build used."""
    ninja = ["ninja", "-C", str(build), "-t"]
    read = re.findall(r"^    (.+)$", subprocess.check_output([*ninja, "deps"], text=True), re.MULTILINE)
    # The linker's inputs are listed too. A shared library counts only if it is bundled.
    compiled = [path for path in read if ".so" not in Path(path).suffixes]
    inputs = subprocess.check_output([*ninja, "inputs", "all"], text=True).splitlines()
    archives = [path for path in inputs if path.endswith(".a")]
    return {(build / path).resolve() for path in {*compiled, *archives}}


def compiler_prefix() -> Path:
    """Where the C++ compiler is installed: its library is PREFIX/lib/gcc/TARGET/VERSION/libgcc.a."""
    library = subprocess.check_output([os.environ.get("CXX", "c++"), "-print-libgcc-file-name"], text=True)
    return Path(library.strip()).resolve().parents[4]


def objection(component: origins.Component, *, shared: bool) -> str | None:
    if len(component.notice) < SHORTEST_NOTICE or not component.licence:
        return "has no licence notice"
    if all(re.search(r"\bA?GPL", choice) for choice in re.split("(?i) or ", component.licence)):
        return f"is under the {component.licence}"
    if "LGPL" in component.licence and not shared:
        return "is under the LGPL, but is not a shared object"
    if NEEDS_SOURCE.search(component.licence) and not component.source:
        return f"is under the {component.licence}, but its source is unknown"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the unpacked wheel")
    parser.add_argument("bundled", type=Path, help="what bundle.py printed")
    parser.add_argument("build", type=Path, help="CMake's build tree")
    parser.add_argument("vips", type=Path, help="slim-vips' folder")
    parser.add_argument("environments", type=Path, help="the folder of conda environments")
    arguments = parser.parse_args()

    bundled = set(map(Path, arguments.bundled.read_text().splitlines()))
    project = Path(__file__).resolve().parent.parent
    exempt = [arguments.build.resolve(), *(project / name for name in ("cli", "include", "python", "src"))]
    if compiler_prefix() != Path("/usr"):  # There, Debian's packages account for it.
        exempt.append(compiler_prefix())
    files = {
        path for path in bundled | compiled_in(arguments.build) if not any(map(path.is_relative_to, exempt))
    }

    # Each search sees only the files that those before it left. The last fails on a file without an owner.
    searches = [
        origins.from_headers(files, "cub", "cub", "BSD-3-Clause"),
        origins.from_headers(files, "thrust", "thrust", "Apache-2.0"),
        origins.from_headers(files, "robin_map", "robin_map", "MIT"),
        origins.from_pypi(files, "nanobind", "licenses/LICENSE", "BSD-3-Clause"),
        origins.from_pypi(files, "numpy", "licenses/LICENSE.txt", "BSD-3-Clause"),
        origins.from_slim_vips(files, arguments.vips.resolve()),
        origins.from_conda(files, arguments.environments.resolve()),
        origins.from_debian(files),
    ]
    components: dict[origins.Component, set[Path]] = {}
    for search in searches:
        for component, owned in search:
            files -= owned
            if not TOOLCHAIN.fullmatch(component.name):
                components.setdefault(component, set()).update(owned & bundled)

    folder = next(arguments.root.glob("*.dist-info")) / "licenses/third-party"
    folder.mkdir()
    shared_sources = {component.source.partition(",")[0] for component in components if components[component]}
    index = [INTRODUCTION]
    for component in sorted(components, key=lambda component: (component.name, component.version)):
        # A library's headers can be in a package of their own.
        if reason := objection(component, shared=component.source.partition(",")[0] in shared_sources):
            raise SystemExit(f"The wheel cannot hold {component.name}, which {reason}")
        (folder / f"{component.name}.txt").write_text(component.notice)
        index.append(f"{component.name} {component.version}".strip() + f": {component.licence}")
        if NEEDS_SOURCE.search(component.licence):
            index.append(f"    source: {component.source}")
    (folder / "README.txt").write_text("\n".join(index) + "\n")


if __name__ == "__main__":
    main()
