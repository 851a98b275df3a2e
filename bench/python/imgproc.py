"""Flips, the integral image and CLAHE through Python, beside a peer and a plain copy of the output.

The three are timed in turns, on the same memory, and the figures are medians in microseconds. On the CPU the
peer is OpenCV, and the target is twice its speed, or its speed and at most 1.25 times the copy's time. On a
GPU the peer is PyTorch, a call is timed between two events, and brackets give the time for each of 20 queued
calls. Outputs are preallocated, except where PyTorch cannot take one.
"""

import argparse
import importlib
import math
import statistics
import time
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import cv2
import numpy as np

import vergence as vg

SECONDS_PER_ROW = 0.06
QUEUED_CALLS = 20
SIZES = ["640x480", "1920x1080", "3840x2160", "8192x8192", "512x512x64"]
DTYPES = {"u8": "uint8", "u16": "uint16", "f32": "float32", "f64": "float64"}
MOVED_TYPES = ["u8", "u8x3", "u8x4", "u16", "u16x3", "f32"]
TYPES_OF = {
    "flip": MOVED_TYPES,
    "flip-vertical": MOVED_TYPES,
    "transpose": MOVED_TYPES,
    "rotate90": MOVED_TYPES,
    "integral": ["u8", "u16", "f32"],
    "clahe": ["u8", "u8x3", "u16", "f32"],
}

Call = Callable[[], object]


class Contenders(NamedTuple):
    ours: Call
    copy: Call
    peer: Call | None


@lru_cache(maxsize=1)
def photograph(width: int, height: int) -> Any:
    """Smooth structure at three scales, and a sensor's noise, in 16 bits."""
    random = np.random.default_rng(0)
    scene = np.full((height // 4 + 1, width // 4 + 1), 32768, np.float32)
    for feature_pixels, amplitude in [(256, 9000), (64, 4000), (16, 1500)]:
        knots = random.normal(0, amplitude, (height // feature_pixels + 2, width // feature_pixels + 2))
        scene += cv2.resize(knots.astype(np.float32), scene.shape[::-1], interpolation=cv2.INTER_CUBIC)
    noise = random.normal(2048, 500, 1_000_003).clip(0, 4095).astype(np.uint16)
    smooth = cv2.resize(scene.clip(0, 65535 - 4095).astype(np.uint16), (width, height))
    return smooth + np.resize(noise, smooth.shape)


def pictures(size: str, pixel_type: str) -> Any:
    """(N, H, W, C), for a size such as 640x480 or 512x512x64 and a type such as u8 or u8x3."""
    width, height, batch = map(int, f"{size}x1".split("x")[:3])
    element, channels = f"{pixel_type}x1".split("x")[:2]
    grey = photograph(width, height * batch)
    grey = (grey >> 8 if element == "u8" else grey).astype(DTYPES[element])
    if element.startswith("f"):
        grey /= 65535
    planes = [np.roll(grey, 9 * channel, axis=0) for channel in range(int(channels))]
    return cv2.merge(planes).reshape(batch, height, width, -1)


def result_of(operation: str, images: Any) -> tuple[tuple[int, ...], str]:
    """The shape and the dtype."""
    batch, height, width, channels = images.shape
    dtype = images.dtype.name
    if operation == "integral":
        narrow = "int32" if 255 * height * width < 2**31 else "uint32"
        wide = "int64" if dtype == "uint16" else "float64"
        return (batch, height + 1, width + 1, channels), narrow if dtype == "uint8" else wide
    if operation in ("transpose", "rotate90"):
        return (batch, width, height, channels), dtype
    return images.shape, dtype


def our_call(operation: str, images: Any, out: Any) -> Call:
    layout: Any = "NHWC"
    if len(images) == 1:
        images, out, layout = images[0], out[0], None
    if operation == "flip-vertical":
        return partial(vg.flip, images, "vertical", out=out, layout=layout)
    return partial(getattr(vg, operation), images, out=out, layout=layout)


def opencv_call(operation: str, image: Any, out: Any) -> Call | None:
    if operation == "clahe":
        is_known = image.shape[2] == 1 and image.dtype.kind == "u"
        return partial(cv2.createCLAHE(2.0, (8, 8)).apply, image, out) if is_known else None
    if operation == "integral":
        dtype, depth = (np.int32, cv2.CV_32S) if out.itemsize == 4 else (np.float64, cv2.CV_64F)
        return partial(cv2.integral, image, out.view(dtype), depth)
    return {
        "flip": partial(cv2.flip, image, 1, out),
        "flip-vertical": partial(cv2.flip, image, 0, out),
        "transpose": partial(cv2.transpose, image, out),
        "rotate90": partial(cv2.rotate, image, cv2.ROTATE_90_COUNTERCLOCKWISE, out),
    }[operation]


def torch_call(torch: Any, operation: str, images: Any, out: Any) -> Call | None:
    # PyTorch has few operations on unsigned words, and signed ones cost the same.
    signed = {torch.uint16: torch.int16, torch.uint32: torch.int32}
    images, out = (tensor.view(signed.get(tensor.dtype, tensor.dtype)) for tensor in (images, out))
    images, out = images.squeeze(3), out.squeeze(3)  # Its sums are quickest along the last axis.
    turned = images.transpose(1, 2)
    calls: dict[str, Call] = {
        "flip": lambda: images.flip(2),
        "flip-vertical": lambda: images.flip(1),
        "transpose": lambda: out.copy_(turned),
        "rotate90": lambda: images.rot90(1, (1, 2)).contiguous(),
        "integral": lambda: images.cumsum(2, dtype=out.dtype).cumsum(1, dtype=out.dtype),
    }
    return calls.get(operation)


def medians(
    calls: Sequence[Call | None], seconds_of: Callable[[Call], float], least_turns: int
) -> list[float]:
    """Microseconds of each call, or NaN where there is none."""
    turns: list[list[float]] = []
    end = time.perf_counter() + SECONDS_PER_ROW
    while len(turns) < least_turns or time.perf_counter() < end:
        turns.append([1e6 * seconds_of(call) if call else float("nan") for call in calls])
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def figure(value: float, width: int, decimals: int = 1) -> str:
    return "-".rjust(width) if np.isnan(value) else f"{value:{width}.{decimals}f}"


def ratios(ours: float, copy: float, peer: float) -> str:
    return f"{figure(ours / copy, 9, 2)} {figure(peer / ours, 9, 2)}"


class OnCpu:
    heading = f"{'Vergence':>10} {'copy':>10} {'OpenCV':>10} {'x copy':>9} {'speed-up':>9}  target"

    def __init__(self) -> None:
        self.memory = np.empty(0, np.uint8)  # Shared by the outputs, since fresh pages are slow to come by.

    def contenders(self, operation: str, images: Any) -> Contenders:
        shape, dtype = result_of(operation, images)
        if (size := math.prod(shape) * np.dtype(dtype).itemsize) > self.memory.size:
            self.memory = np.ones(size, np.uint8)
        out = np.ndarray(shape, dtype, self.memory)
        source = images.reshape(out.shape) if out.nbytes == images.nbytes else out.copy()
        peers = [peer for pair in zip(images, out, strict=True) if (peer := opencv_call(operation, *pair))]
        peer = (lambda: [each() for each in peers]) if len(peers) > 1 else next(iter(peers), None)
        return Contenders(our_call(operation, images, out), partial(np.copyto, out, source), peer)

    def seconds_of(self, call: Call) -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    def measure(self, operation: str, images: Any) -> str:
        # The median leaves out the first turn, which fills the pools.
        ours, copy, peer = times = medians(self.contenders(operation, images), self.seconds_of, least_turns=3)
        is_met = 2 * ours <= peer or ours <= min(peer, 1.25 * copy)
        verdict = "-" if np.isnan(peer) else "met" if is_met else "MISSED"
        return f"{' '.join(figure(each, 10) for each in times)} {ratios(*times)}  {verdict}"


class OnGpu:
    heading = f"{'Vergence':>19} {'copy':>19} {'PyTorch':>19} {'x copy':>9} {'speed-up':>9}"

    def __init__(self) -> None:
        self.torch = importlib.import_module("torch")
        self.stream = self.torch.cuda.current_stream()
        self.start, self.stop = (self.torch.cuda.Event(enable_timing=True) for _ in range(2))

    def contenders(self, operation: str, on_host: Any) -> Contenders:
        torch = self.torch
        shape, dtype = result_of(operation, on_host)
        images = torch.from_numpy(on_host).cuda()
        out = torch.empty(shape, dtype=getattr(torch, dtype), device=images.device)
        out_bytes = out.view(-1).view(torch.uint8)
        copy = partial(out_bytes.copy_, out_bytes.clone())
        return Contenders(our_call(operation, images, out), copy, torch_call(torch, operation, images, out))

    def seconds_of(self, call: Call, count: int = 1) -> float:
        self.start.record(self.stream)
        for _ in range(count):
            call()
        self.stop.record(self.stream)
        self.stop.synchronize()
        return float(self.start.elapsed_time(self.stop)) / 1e3 / count

    def measure(self, operation: str, images: Any) -> str:
        calls = self.contenders(operation, images)
        single = medians(calls, self.seconds_of, least_turns=11)
        queued = medians(calls, partial(self.seconds_of, count=QUEUED_CALLS), least_turns=3)
        cells = (f"{figure(one, 9)} [{figure(many, 7)}]" for one, many in zip(single, queued, strict=True))
        return f"{' '.join(cells)} {ratios(*single)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=vg.get_num_threads(), help="for Vergence and OpenCV")
    parser.add_argument("--operations", nargs="+", choices=TYPES_OF, default=list(TYPES_OF))
    parser.add_argument("--sizes", nargs="+", default=SIZES, help="WxH, or WxHxN for a batch of N")
    parser.add_argument("--types", nargs="+", help="such as u8 or f32x3; flips and turns take any")
    options = parser.parse_args()
    vg.set_num_threads(options.threads)
    cv2.setNumThreads(options.threads)
    bench = OnGpu() if options.device == "cuda" else OnCpu()
    where = f"{vg.simd_target()}, {options.threads} threads, OpenCV {cv2.__version__}"
    print(vg.list_gpus()[0].name if options.device == "cuda" else where)
    print(f"{'microseconds':31} {bench.heading}")
    for size in options.sizes:
        for pixel_type in options.types or MOVED_TYPES:
            images = pictures(size, pixel_type)
            for operation in options.operations:
                if TYPES_OF[operation] is MOVED_TYPES or pixel_type in TYPES_OF[operation]:
                    row = bench.measure(operation, images)
                    print(f"{operation:13} {pixel_type:5} {size:11} {row}", flush=True)


if __name__ == "__main__":
    main()
