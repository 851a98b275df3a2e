from dataclasses import dataclass
from typing import Any, Generic, Literal, SupportsIndex, overload

from vergence import _native
from vergence._arrays import Array, ArrayT, NumpyArray, NumpyFloats, outline


@dataclass(slots=True, repr=False, eq=False)
class StereoResult(Generic[ArrayT]):
    """What `stereo` gives: two float32 maps of the left image's height and width, and the range searched.

    >>> import numpy as np, vergence as vg
    >>> blank = np.zeros((4, 6), np.uint8)
    >>> vg.stereo(blank, blank, max_disparity=4)
    StereoResult(disparity=<numpy float32 (4, 6) on cpu>, confidence=<numpy float32 (4, 6) on cpu>,
                 min_disparity=0, max_disparity=4, range_source='given')
    """

    disparity: ArrayT
    """Left x less right x, in pixels, for every pixel."""
    confidence: ArrayT
    """From 0 to 1; 0 where the disparity was filled in, is doubtful, or lies at the near end of the range."""
    min_disparity: int
    max_disparity: int
    """The search ran from `min_disparity` to below this."""
    range_source: Literal["given", "estimated", "assumed"]
    """It is "assumed" where the estimate found no match, so the pair may be swapped or not rectified."""

    def __repr__(self) -> str:
        return (
            f"StereoResult(disparity={outline(self.disparity)}, confidence={outline(self.confidence)},\n"
            f"             min_disparity={self.min_disparity}, max_disparity={self.max_disparity}, "
            f"range_source={self.range_source!r})"
        )


@overload
def stereo(
    left: NumpyArray,
    right: Array,
    max_disparity: SupportsIndex | None = ...,
    min_disparity: SupportsIndex = ...,
    preset: Literal["accurate", "fast"] = ...,
    *,
    device: object = ...,
    out: tuple[NumpyFloats, NumpyFloats] | None = ...,
) -> StereoResult[NumpyFloats]: ...
@overload
def stereo(
    left: ArrayT,
    right: Array,
    max_disparity: SupportsIndex | None = ...,
    min_disparity: SupportsIndex = ...,
    preset: Literal["accurate", "fast"] = ...,
    *,
    device: object = ...,
    out: tuple[ArrayT, ArrayT] | None = ...,
) -> StereoResult[ArrayT]: ...
def stereo(
    left: Array,
    right: Array,
    max_disparity: SupportsIndex | None = None,
    min_disparity: SupportsIndex = 0,
    preset: Literal["accurate", "fast"] = "accurate",
    *,
    device: object = None,
    out: tuple[Array, Array] | None = None,
) -> StereoResult[Any]:
    """Disparity and confidence from a rectified pair.

    Args:
        left, right: uint8 or uint16 arrays of one size, (H, W) or (H, W, C), grey or RGB. Alpha is ignored.
        max_disparity: Disparities lie below this. None estimates it from the pair, which waits for a GPU.
        min_disparity: The least disparity. It may be negative.
        preset: "fast" takes about a quarter of the time.
        device: "cuda" or "cuda:N" works on host arrays there. By default the work runs where the arrays are.
        out: float32 arrays of shape (H, W) to receive the disparity and the confidence.

    >>> import numpy as np, vergence as vg
    >>> scene = np.random.default_rng(0).integers(0, 256, (48, 69, 3), dtype=np.uint8)
    >>> result = vg.stereo(scene[:, :64], scene[:, 5:], max_disparity=16, preset="fast")
    >>> round(float(np.median(result.disparity[result.confidence > 0])))
    5
    """
    return StereoResult(*_native.stereo(left, right, max_disparity, min_disparity, preset, device, out))


@overload
def disparity_preview(disparity: NumpyArray) -> NumpyArray: ...
@overload
def disparity_preview(disparity: ArrayT) -> ArrayT: ...
def disparity_preview(disparity: Array) -> Any:
    """An RGB uint8 picture of a float32 map, from dark blue at the 1st percentile to pale yellow at the 99th.

    NaN and infinities are black. On a GPU this waits.

    >>> import numpy as np, vergence as vg
    >>> vg.disparity_preview(np.float32([[1, 2, np.nan]]))[0, 2].tolist()
    [0, 0, 0]
    """
    return _native.disparity_preview(disparity)
