"""How long importing takes beyond NumPy, and how long each kind of work runs on after Ctrl-C."""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import vergence as vg

TIME_IMPORT = "import numpy, time; t = time.perf_counter(); import vergence; print(time.perf_counter() - t)"


def seconds_to_stop(work: Callable[[], object], delay: float) -> float:
    """Repeats `work` until the signal stops it."""
    start = time.perf_counter()
    threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        while True:
            work()
    except KeyboardInterrupt:
        return time.perf_counter() - start - delay


def report(name: str, work: Callable[[], object]) -> None:
    worst = max(seconds_to_stop(work, delay) for delay in [0.05, 0.45, 1.3, 2.9])
    print(f"Ctrl-C, {name:44} {1e3 * worst:5.0f} ms at worst", flush=True)


def main() -> None:
    imports = [float(subprocess.check_output([sys.executable, "-c", TIME_IMPORT])) for _ in range(11)]
    print(f"import vergence: {1e3 * statistics.median(imports):.0f} ms")

    signal.signal(signal.SIGINT, signal.default_int_handler)
    random = np.random.default_rng(0)
    photograph = random.integers(0, 256, (4000, 6000, 3), np.uint8)
    costs = random.random((1080, 1920, 64), np.float32)
    places = [("cpu", 1), ("cpu", vg.get_num_threads())] + [("cuda", 1)] * bool(vg.list_gpus())
    for device, threads in places:
        vg.set_num_threads(threads)
        where = device if device == "cuda" else f"{threads} threads"
        report(
            f"stereo 6000x4000x256, {where}", partial(vg.stereo, photograph, photograph, 256, device=device)
        )
        weights = costs[..., 0]
        report(
            f"solve_mrf 1920x1080x64, {where}", partial(vg.solve_mrf, costs, weights, weights, device=device)
        )
        vg.empty_cache()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "photograph.png"
        vg.write_image(path, photograph)
        report("write_image 6000x4000 PNG", partial(vg.write_image, path, photograph))
        report("read_image 6000x4000 PNG", partial(vg.read_image, path))


if __name__ == "__main__":
    main()
