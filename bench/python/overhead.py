"""What a call from Python costs the host beyond the same call in C++.

The two are timed in turns, in one process, on the same memory. The figures are the median difference,
and the difference between the two sides' fastest tenths, which other load on the machine disturbs less.

usage: overhead.py build/bin/libcpp_calls.so
"""

import ctypes
import importlib
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import vergence as vg

SECONDS_PER_ROW = 2
CALLS_PER_TURN = 10  # Few enough that a GPU's queue never fills.
# Width, height and labels. On a CPU, a large call varies by far more than the difference.
SMALL, LARGE = (16, 8, 4), (640, 480, 64)


class Library(NamedTuple):
    name: str
    array: Callable[[Any], Any]
    address: Callable[[Any], int]
    wait: Callable[[], object] | None = None


def libraries() -> Iterator[Library]:
    yield Library("NumPy", np.asarray, lambda array: array.ctypes.data)
    if importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        yield Library("PyTorch, CPU", torch.from_numpy, torch.Tensor.data_ptr)
        if vg.list_gpus():
            yield Library(
                "PyTorch, GPU",
                lambda a: torch.tensor(a).cuda(),
                torch.Tensor.data_ptr,
                torch.cuda.synchronize,
            )
    if importlib.util.find_spec("cupy") and vg.list_gpus():
        cupy = importlib.import_module("cupy")
        yield Library("CuPy", cupy.array, lambda array: array.data.ptr, cupy.cuda.Device().synchronize)


def time_stereo(calls: int, labels: int, left: Any, right: Any) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        vg.stereo(left, right, max_disparity=labels, preset="fast")
    return time.perf_counter() - start


def time_solve_mrf(calls: int, _labels: int, costs: Any, weights: Any) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        vg.solve_mrf(costs, weights, weights, iterations=1)
    return time.perf_counter() - start


def compare(
    library: Library, in_python: Callable[..., float], in_cpp: Any, size: tuple[int, ...], inputs: list[Any]
) -> str:
    width, height, labels = size
    calls = CALLS_PER_TURN
    arrays = [library.array(array) for array in inputs]
    addresses = [ctypes.c_void_p(library.address(array)) for array in arrays]
    in_cpp.restype = ctypes.c_double
    wait = library.wait or (lambda: None)
    turns: list[tuple[float, float]] = []
    end = time.perf_counter() + SECONDS_PER_ROW
    while len(turns) < 20 or time.perf_counter() < end:
        wait()
        cpp = in_cpp(calls, ctypes.c_bool(library.wait is not None), width, height, labels, *addresses)
        wait()
        turns.append((1e6 * cpp / calls, 1e6 * in_python(calls, labels, *arrays) / calls))
    extra = statistics.median(python - cpp for cpp, python in turns)
    quiet_cpp, quiet_python = (statistics.quantiles(side, n=10)[0] for side in zip(*turns, strict=True))
    return f"{statistics.median(cpp for cpp, _ in turns):10.1f} {extra:8.1f} {quiet_python - quiet_cpp:14.1f}"


def main() -> None:
    cpp = ctypes.CDLL(sys.argv[1])
    vg.set_num_threads(1)
    random = np.random.default_rng(0)
    print(f"{'microseconds a call':38} {'C++':>10} {'extra':>8} {'fastest tenth':>14}")
    for library in libraries():
        for size in [SMALL, LARGE] if library.wait else [SMALL]:
            width, height, labels = size
            pair = list(random.integers(0, 256, (2, height, width), np.uint8))
            grid = [random.random(shape, np.float32) for shape in [(height, width, labels), (height, width)]]
            for in_python, inputs in [(time_stereo, pair), (time_solve_mrf, grid)]:
                figures = compare(library, in_python, cpp[in_python.__name__], size, inputs)
                operation = in_python.__name__.removeprefix("time_")
                print(
                    f"{library.name:14} {operation:10} {f'{width}x{height}x{labels}':12} {figures}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
