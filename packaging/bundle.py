"""Copies the shared libraries that an unpacked wheel needs into it, and prints where each came from.

auditwheel would leave out GLib, expat and zlib, which its policy takes every system to have.
"""

import argparse
import os
import re
import shutil
import subprocess
from pathlib import Path

# glibc, and the compiler's run-time libraries, of which a process must have only one copy.
FROM_THE_SYSTEM = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|mvec|pthread|resolv|rt|stdc\+\+))\.so")


def needed_libraries(binaries: list[Path], search_path: list[Path]) -> dict[str, Path]:
    """Finds what the binaries load, directly or not, by its name."""
    environment = os.environ | {"LD_LIBRARY_PATH": ":".join(map(str, search_path))}
    listing = subprocess.check_output(["ldd", *binaries], env=environment, text=True)
    if "not found" in listing:
        raise SystemExit(f"A library is missing:\n{listing}")
    found = re.findall(r"^\t(\S+) => (.+) \(0x", listing, re.MULTILINE)
    return {name: Path(path).resolve() for name, path in found if not FROM_THE_SYSTEM.match(name)}


def private_name(name: str) -> str:
    """The loader keeps one library for each name, so ours must differ from the system's and other wheels'."""
    return "libvg_" + name.removeprefix("lib")


def relink(binary: Path, names: list[str], folder: Path) -> None:
    """Strips the binary, and makes it load the named libraries from the folder."""
    subprocess.check_call(["strip", "--strip-unneeded", binary])
    renames = [word for name in names for word in ("--replace-needed", name, private_name(name))]
    subprocess.check_call(["patchelf", *renames, binary])
    run_path = Path("$ORIGIN", os.path.relpath(folder, binary.parent))
    subprocess.check_call(["patchelf", "--set-rpath", run_path, binary])
    if binary.parent == folder:
        subprocess.check_call(["patchelf", "--set-soname", binary.name, binary])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the unpacked wheel")
    parser.add_argument("search_path", type=Path, nargs="+", help="folders that come before the system's")
    arguments = parser.parse_args()

    package = arguments.root / "vergence"
    binaries = [*package.glob("*.so"), *package.glob("bin/*")]
    libraries = needed_libraries(binaries, arguments.search_path)
    folder = package / "lib"
    folder.mkdir()
    copies = [Path(shutil.copyfile(path, folder / private_name(name))) for name, path in libraries.items()]
    for binary in binaries + copies:
        relink(binary, list(libraries), folder)
    print(*libraries.values(), sep="\n")


if __name__ == "__main__":
    main()
