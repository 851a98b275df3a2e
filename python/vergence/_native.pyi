import pathlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, SupportsIndex, final

import numpy as np

from vergence._arrays import Array, ArrayT
from vergence._clahe import Integers, Range
from vergence._files import Path
from vergence._rows import Whole

class DeviceError(RuntimeError): ...

@final
class QueuedArray:
    def __dlpack__(self, stream: int | None = None, **others: Any) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __len__(self) -> int: ...

@final
class QueuedEnergy:
    def read(self) -> float: ...

@final
class QueuedCount:
    @property
    def is_captured(self) -> bool: ...
    def read(self, array: Array, /) -> int: ...

@final
class SurfTable:
    def __init__(self, image: Array, range: tuple[float, float] | None, device: object, /) -> None: ...

@final
class ClaheTables: ...

@final
class ClaheCounter:
    def __init__(
        self,
        shape: Sequence[SupportsIndex],
        dtype: str,
        clip_limit: float,
        tiles: Integers,
        range: Range,
        bins: SupportsIndex | None,
        layout: str | None,
        /,
    ) -> None: ...
    def add(self, patch: Array, origin: Integers, device: object, /) -> None: ...
    def tables(self) -> ClaheTables: ...

def flip(image: ArrayT, axis: str, out: ArrayT | None, layout: str | None, device: object, /) -> ArrayT: ...
def transpose(image: ArrayT, out: ArrayT | None, layout: str | None, device: object, /) -> ArrayT: ...
def rotate90(
    image: ArrayT, k: SupportsIndex, out: ArrayT | None, layout: str | None, device: object, /
) -> ArrayT: ...
def integral(
    image: ArrayT, dtype: str | None, squared: bool, out: ArrayT | None, layout: str | None, device: object, /
) -> ArrayT: ...
def clahe(
    image: ArrayT,
    clip_limit: float,
    tiles: Integers,
    range: Range,
    bins: SupportsIndex | None,
    out: ArrayT | None,
    layout: str | None,
    device: object,
    /,
) -> ArrayT: ...
def clahe_tables(
    image: Array,
    clip_limit: float,
    tiles: Integers,
    range: Range,
    bins: SupportsIndex | None,
    layout: str | None,
    device: object,
    /,
) -> ClaheTables: ...
def apply_clahe(
    tables: ClaheTables,
    patch: ArrayT,
    origin: Integers,
    out: ArrayT | None,
    layout: str | None,
    device: object,
    /,
) -> ArrayT: ...
def surf(
    image: Array,
    max_keypoints: SupportsIndex,
    orientation: str,
    length: int,
    weighted: bool,
    range: tuple[float, float] | None,
    device: object,
    options: Mapping[str, object],
    /,
) -> Whole: ...
def detect_keypoints(
    table: object, max_keypoints: SupportsIndex, options: Mapping[str, object], /
) -> Whole: ...
def orient_keypoints(table: object, keypoints: Whole, orientation: str, /) -> Whole: ...
def describe_keypoints(table: object, keypoints: Whole, length: int, weighted: bool, /) -> Whole: ...
def keypoints_preview(image: ArrayT, keypoints: object, /) -> ArrayT: ...
def match(a: object, b: object, ratio: float | None, cross_check: bool, device: object, /) -> Whole: ...
def match_stereo(
    left: Whole,
    right: Whole,
    max_disparity: float | None,
    min_disparity: float,
    row_tolerance: float,
    max_size_ratio: float,
    ratio: float | None,
    cross_check: bool,
    device: object,
    /,
) -> Whole: ...
def verify(
    a: object,
    b: object,
    matches: object,
    model: str,
    threshold: float | None,
    seed: SupportsIndex,
    confidence: float,
    max_iterations: SupportsIndex,
    device: object,
    /,
) -> tuple[Any, Whole, Whole]: ...
def matches_preview(image_a: ArrayT, image_b: Array, a: object, b: object, matches: object, /) -> ArrayT: ...
def stereo(
    left: ArrayT,
    right: Array,
    max_disparity: SupportsIndex | None,
    min_disparity: SupportsIndex,
    preset: str,
    device: object,
    out: tuple[ArrayT, ArrayT] | None,
    /,
) -> tuple[ArrayT, ArrayT, int, int, Literal["given", "estimated", "assumed"]]: ...
def disparity_preview(disparity: ArrayT, /) -> ArrayT: ...
def solve_mrf(
    costs: ArrayT,
    right: Array,
    down: Array,
    smoothness: str,
    truncate: float,
    iterations: int,
    schedule: str,
    loops: int,
    depth: int,
    device: object,
    /,
) -> tuple[ArrayT, ArrayT, float | QueuedEnergy]: ...
def mvs(
    images: Sequence[ArrayT],
    cameras: Sequence[Sequence[float]],
    sources: Sequence[object],
    depth_ranges: Sequence[object],
    dtype: str,
    device: object,
    options: Mapping[str, object],
    /,
) -> tuple[
    list[tuple[ArrayT, ArrayT, tuple[float, float, float, float]]],
    tuple[ArrayT, ArrayT, ArrayT, ArrayT, ArrayT],
    tuple[int, ...],
]: ...
def dense(
    workspace: Path,
    output: Path | None,
    preview: Path | None,
    masks: Path | None,
    min_depth: float | None,
    max_depth: float | None,
    overwrite: bool,
    device: object,
    options: Mapping[str, object],
    progress: Callable[[str, float, float | None], None] | None,
    note: Callable[[str], None],
    /,
) -> tuple[tuple[pathlib.Path, int, int, int, int, bool], tuple[int, ...], tuple[float, ...]]: ...
def read_image(path: Path, upright: bool, /) -> np.ndarray[Any, np.dtype[Any]]: ...
def read_image_info(path: Path, upright: bool, /) -> tuple[tuple[int, ...], str]: ...
def write_image(path: Path, image: Array, quality: int, /) -> None: ...
def version() -> str: ...
def simd_target() -> str: ...
def list_gpus() -> list[tuple[str, str, int, int]]: ...
def self_test(device: object, /) -> list[tuple[str, bool, str]]: ...
def get_num_threads() -> int: ...
def set_num_threads(n: int | None, /) -> None: ...
def memory_usage(device: object, /) -> tuple[int, int, int]: ...
def empty_cache() -> None: ...
def sweep() -> None: ...
def retire_sweeper() -> bool: ...
