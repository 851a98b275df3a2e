"""Checks an installed wheel. Run it in a scratch folder, with the environment's scripts on PATH."""

import os
import re
import subprocess
import sys
from importlib.metadata import distributions, version
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

# All that the wheel may take from the system: glibc, the compiler's run-time libraries and the GPU's driver.
ALLOWED = re.compile(r"(ld-linux.*|lib(c|cuda|dl|gcc_s|m|mvec|nvidia-.*|pthread|resolv|rt|stdc\+\+))\.so")
SHIFT = 7


def mapped_libraries() -> set[Path]:
    return set(map(Path, re.findall(r"/.*\.so\b.*", Path("/proc/self/maps").read_text())))


def assert_bundled(libraries: set[Path], package: Path) -> None:
    assert any("vips" in path.name for path in libraries), f"libvips is not among {libraries}"
    foreign = {
        path for path in libraries if not (path.resolve().is_relative_to(package) or ALLOWED.match(path.name))
    }
    assert not foreign, f"loaded from outside the wheel: {foreign}"


def run_program(*arguments: str) -> set[Path]:
    """Gives the libraries that the native program loaded, at its start or later."""
    command = ["vergence", *arguments]
    log = subprocess.run(command, env=os.environ | {"LD_DEBUG": "libs"}, capture_output=True, text=True)
    assert log.returncode == 0, log.stderr
    # What comes before is the launcher's.
    native = log.stderr[log.stderr.index("find library=libvg_") :]
    return set(map(Path, re.findall(r"calling init: (.+)", native)))


def main() -> None:
    installed = {package.name for package in distributions()}
    assert installed <= {"numpy", "tqdm", "vergence"}, f"the wheel brought {installed}"

    scene = np.random.default_rng(0).integers(0, 256, (120, 160 + SHIFT, 3), dtype=np.uint8)
    # Python's own extension modules bring libraries too, so they are loaded first.
    before = mapped_libraries()
    import vergence as vg

    vg.write_image("left.png", scene[:, :-SHIFT])
    vg.write_image("right.tif", scene[:, SHIFT:])
    vg.write_image("left.jpg", scene[:, :-SHIFT])
    assert vg.read_image("left.jpg").shape == (120, 160, 3)
    disparity = vg.stereo(vg.read_image("left.png"), vg.read_image("right.tif"), max_disparity=32).disparity
    assert abs(np.median(disparity) - SHIFT) < 0.5
    assert_array_equal(vg.rotate90(scene), np.rot90(scene))
    assert_array_equal(vg.box_sum(vg.integral(scene), (0, 0, 9, 5)), scene[:5, :9].sum(axis=(0, 1)))
    assert vg.clahe(scene // 4).std() > (scene // 4).std()

    package = Path(vg.__file__).resolve().parent
    assert package.is_relative_to(Path(sys.prefix).resolve())
    assert_bundled(
        {path for path in mapped_libraries() - before if path.parent.name != "lib-dynload"}, package
    )

    loaded = run_program("stereo", "left.png", "right.tif", "--max-disparity=32", "--output=disparity.pfm")
    assert_bundled(loaded, package)
    assert_array_equal(vg.read_image("disparity.pfm"), disparity)

    assert vg.__version__ == version("vergence")
    assert vg.__version__ in subprocess.check_output(["vergence", "--version"], text=True)
    print(
        f"Python {sys.version.split()[0]}: the package and the program agree, and load only bundled libraries"
    )


if __name__ == "__main__":
    main()
