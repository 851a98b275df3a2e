import operator
import sys
from collections.abc import Sequence
from typing import Any, SupportsIndex, get_args, overload

from vergence import _native
from vergence._arrays import Array, ArrayT, Layout, NumpyArray, dtype_name

_TABLE_DTYPES = ("int32", "uint32", "int64", "float64")


@overload
def integral(
    image: NumpyArray,
    dtype: object = ...,
    *,
    squared: bool = ...,
    out: NumpyArray | None = ...,
    layout: Layout | None = ...,
    device: object = ...,
) -> NumpyArray: ...
@overload
def integral(
    image: ArrayT,
    dtype: object = ...,
    *,
    squared: bool = ...,
    out: ArrayT | None = ...,
    layout: Layout | None = ...,
    device: object = ...,
) -> ArrayT: ...
def integral(
    image: Array,
    dtype: object = None,
    *,
    squared: bool = False,
    out: Array | None = None,
    layout: Layout | None = None,
    device: object = None,
) -> Any:
    """A table of (H + 1, W + 1) sums for each channel: at [y, x], of the pixels above y and left of x.

    Args:
        image: Of uint8, uint16 or float32, with up to 4 channels.
        dtype: The table's, as any library's dtype or a name. By default it is that of `out`, or else int32
            where no sum can overflow, int64 for other integers, and float64 for float32. uint32 gives a table
            that wraps, from which `box_sum` still gets each sum that is below 2**32.
        squared: Sums the squares of the values.
        out: Receives the table. It must not overlap `image`.
        layout: The axes of `image` and of the table. Without it they are (H, W) or (H, W, C).
        device: "cuda" or "cuda:N" works on host arrays there. By default the work runs where the arrays are.

    >>> import numpy as np, vergence as vg
    >>> vg.integral(np.uint8([[1, 2], [3, 4]]))
    array([[ 0,  0,  0],
           [ 0,  1,  3],
           [ 0,  4, 10]], dtype=int32)
    """
    return _native.integral(image, None if dtype is None else dtype_name(dtype), squared, out, layout, device)


def box_sum(table: Array, box: Sequence[SupportsIndex], *, layout: Layout | None = None) -> Any:
    """The sum of the pixels in a box, from the table that `integral` made.

    Args:
        table: A NumPy, PyTorch, CuPy or JAX array. If it wraps, sums below 2**32 are right.
        box: (x, y, width, height), within the image.
        layout: The table's axes. Without it they are (H, W) or (H, W, C).

    The result has the table's library, device and dtype, and its axes other than H and W.

    >>> import numpy as np, vergence as vg
    >>> table = vg.integral(np.uint8([[1, 2, 3], [4, 5, 6]]))
    >>> int(vg.box_sum(table, (1, 0, 2, 2)))
    16
    """
    sums: Any = table
    axes = _axes_of(sums, layout)
    left, top, right, bottom = _edges_of(box, *(sums.shape[axes.index(axis)] - 1 for axis in "WH"))
    # PyTorch cannot subtract uint32, and int32 wraps to the same bits.
    if str(sums.dtype) == "torch.uint32":
        return box_sum(sums.view(sys.modules["torch"].int32), box, layout=layout).view(sums.dtype)
    before = (slice(None),) * axes.index("H")

    def corner(x: int, y: int) -> Any:
        # An array, because NumPy's scalars warn when they wrap.
        return sums[(*before, slice(y, y + 1), slice(x, x + 1))]

    total = (corner(right, bottom) - corner(left, bottom)) - (corner(right, top) - corner(left, top))
    return total[(*before, 0, 0)]


def _axes_of(table: Any, layout: Layout | None) -> str:
    if not hasattr(table, "dtype"):
        kind = type(table).__name__
        raise TypeError(f"box_sum: table is of type {kind}, but must be a NumPy, PyTorch, CuPy or JAX array")
    if (dtype := dtype_name(table.dtype)) not in _TABLE_DTYPES:
        raise TypeError(f"box_sum: table has dtype {dtype}, but must have one of {', '.join(_TABLE_DTYPES)}")
    if layout is not None and layout not in get_args(Layout):
        raise ValueError(f"box_sum: layout is {layout!r}, but must be one of {get_args(Layout)}")
    shape = tuple(table.shape)
    axes = layout or ("HWC" if len(shape) == 3 and shape[2] <= 4 else "HW")
    if len(shape) != len(axes):
        wanted = f"({', '.join(axes)})" if layout else "(H, W), or (H, W, C) with C up to 4"
        raise ValueError(f"box_sum: table has shape {shape}, but with layout={layout!r} must be {wanted}")
    return axes


def _edges_of(box: Sequence[SupportsIndex], image_width: int, image_height: int) -> tuple[int, int, int, int]:
    try:
        x, y, width, height = map(operator.index, box)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"box_sum: box is {box!r}, but must be four integers, (x, y, width, height)") from None
    if min(x, y, width, height) < 0 or x + width > image_width or y + height > image_height:
        raise ValueError(
            f"box_sum: box is {width}x{height} at ({x}, {y}), "
            f"but must lie within the {image_width}x{image_height} image"
        )
    return x, y, x + width, y + height
