from typing import Literal, SupportsIndex

from vergence import _native
from vergence._arrays import ArrayT, Layout


def flip(
    image: ArrayT,
    axis: Literal["horizontal", "vertical", "both"] = "horizontal",
    *,
    out: ArrayT | None = None,
    layout: Layout | None = None,
    device: object = None,
) -> ArrayT:
    """A mirror image.

    Args:
        image: Of uint8, uint16, int16, int32, uint32, int64, float32 or float64.
        axis: "horizontal" swaps left and right, and "vertical" top and bottom.
        out: Receives the result. It may be `image` itself, but must not overlap it in any other way.
        layout: The axes of `image` and of the result, with any number of channels. Without it `image` is
            (H, W), or (H, W, C) with C up to 4.
        device: "cuda" or "cuda:N" works on host arrays there. By default the work runs where the arrays are.

    >>> import numpy as np, vergence as vg
    >>> vg.flip(np.uint8([[1, 2, 3], [4, 5, 6]])).tolist()
    [[3, 2, 1], [6, 5, 4]]
    """
    return _native.flip(image, axis, out, layout, device)


def transpose(
    image: ArrayT, *, out: ArrayT | None = None, layout: Layout | None = None, device: object = None
) -> ArrayT:
    """A copy whose rows are the image's columns. The options are `flip`'s, but `out` cannot be `image`.

    >>> import numpy as np, vergence as vg
    >>> vg.transpose(np.uint8([[1, 2, 3], [4, 5, 6]])).tolist()
    [[1, 4], [2, 5], [3, 6]]
    >>> vg.transpose(np.zeros((8, 3, 48, 64), np.float32), layout="NCHW").shape
    (8, 3, 64, 48)
    """
    return _native.transpose(image, out, layout, device)


def rotate90(
    image: ArrayT,
    k: SupportsIndex = 1,
    *,
    out: ArrayT | None = None,
    layout: Layout | None = None,
    device: object = None,
) -> ArrayT:
    """A copy turned counter-clockwise by `k` quarter turns, or clockwise if `k` is negative.

    The other options are `flip`'s, but `out` cannot be `image`.

    >>> import numpy as np, vergence as vg
    >>> vg.rotate90(np.uint8([[1, 2, 3], [4, 5, 6]])).tolist()
    [[3, 6], [2, 5], [1, 4]]
    """
    return _native.rotate90(image, k, out, layout, device)
