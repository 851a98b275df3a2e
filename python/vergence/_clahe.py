from collections.abc import Sequence
from typing import Literal, SupportsFloat, SupportsIndex

from vergence import _native
from vergence._arrays import Array, ArrayT, Layout, dtype_name
from vergence._native import ClaheTables

Integers = tuple[SupportsIndex, SupportsIndex]
Range = Literal["auto"] | tuple[SupportsFloat, SupportsFloat] | None


def clahe(
    image: ArrayT,
    clip_limit: float = 2.0,
    tiles: Integers = (8, 8),
    range: Range = None,
    bins: SupportsIndex | None = None,
    *,
    out: ArrayT | None = None,
    layout: Layout | None = None,
    device: object = None,
) -> ArrayT:
    """Contrast-limited adaptive histogram equalisation.

    Without `range` and `bins`, a grey uint8 or uint16 image gives the bytes of OpenCV's CPU function.

    Args:
        image: Of uint8, uint16, int16 or float32: grey, grey with alpha, RGB or RGBA. Colour is equalised on
            its luminance, which keeps hue and alpha.
        clip_limit: How many times the mean count a bin may hold, which limits the gain. 0 is no limit.
        tiles: (columns, rows).
        range: (low, high), the values that the bins cover; others are clamped. "auto" takes each image's
            least and greatest value. By default it is all of an integer type, and "auto" for float32.
        bins: From 2 to 65,536. By default 256, but 65,536 for 16 bits without a `range`.
        out: Receives the result. It must not overlap `image`.
        layout: The axes of `image` and of the result. Without it they are (H, W) or (H, W, C).
        device: "cuda" or "cuda:N" works on host arrays there. By default the work runs where the arrays are.

    >>> import numpy as np, vergence as vg
    >>> dull = np.uint8([[100, 101, 102, 103]])
    >>> vg.clahe(dull, clip_limit=0, tiles=(1, 1)).tolist()
    [[64, 128, 191, 255]]
    """
    return _native.clahe(image, clip_limit, tiles, range, bins, out, layout, device)


def clahe_tables(
    image: Array,
    clip_limit: float = 2.0,
    tiles: Integers = (8, 8),
    range: Range = None,
    bins: SupportsIndex | None = None,
    *,
    layout: Layout | None = None,
    device: object = None,
) -> ClaheTables:
    """The first half of `clahe`, with its options: the tables for `apply_clahe`. On a GPU this waits.

    >>> import numpy as np, vergence as vg
    >>> vg.clahe_tables(np.zeros((48, 64), np.uint8), tiles=(4, 3))
    <ClaheTables for 64x48 of uint8 on cpu>
    """
    return _native.clahe_tables(image, clip_limit, tiles, range, bins, layout, device)


def apply_clahe(
    tables: ClaheTables,
    patch: ArrayT,
    origin: Integers = (0, 0),
    *,
    out: ArrayT | None = None,
    layout: Layout | None = None,
    device: object = None,
) -> ArrayT:
    """The second half of `clahe`: the bytes that it gives for the part of a raster that `patch` is.

    Args:
        tables: The raster's, from `clahe_tables` or a `ClaheCounter`.
        patch: It has the raster's dtype, channels and batch.
        origin: (x, y) of the patch's top-left pixel in the raster.
        out, layout: As for `clahe`.
        device: Where a host patch is worked on. By default it is where the tables are.

    >>> import numpy as np, vergence as vg
    >>> raster = np.random.default_rng(0).integers(0, 256, (48, 64), dtype=np.uint8)
    >>> part = vg.apply_clahe(vg.clahe_tables(raster), raster[10:30, 40:], origin=(40, 10))
    >>> np.array_equal(part, vg.clahe(raster)[10:30, 40:])
    True
    """
    return _native.apply_clahe(tables, patch, origin, out, layout, device)


class ClaheCounter:
    """Makes the CLAHE tables of a raster that is never in memory as a whole.

    Args:
        shape, dtype: The raster's. The dtype may be any library's, or a name.
        clip_limit, tiles, range, bins: As for `clahe`, but the range cannot be automatic: float32 needs one.
        layout: The axes of the raster and of its patches. Without it they are (H, W) or (H, W, C).
        device: Where host patches are counted. By default it is where the first patch is.

    On a GPU both methods wait. Threads that share a counter take turns.

    >>> import numpy as np, vergence as vg
    >>> raster = np.random.default_rng(0).integers(0, 4096, (48, 64), dtype=np.uint16)
    >>> counter = vg.ClaheCounter(raster.shape, raster.dtype, range=(0, 4095))
    >>> for y in (0, 16, 32):
    ...     counter.add(raster[y : y + 16], origin=(0, y))
    >>> np.array_equal(vg.apply_clahe(counter.tables(), raster), vg.clahe(raster, range=(0, 4095)))
    True
    """

    __slots__ = ("_counter", "_device")

    def __init__(
        self,
        shape: Sequence[SupportsIndex],
        dtype: object,
        clip_limit: float = 2.0,
        tiles: Integers = (8, 8),
        range: tuple[SupportsFloat, SupportsFloat] | None = None,
        bins: SupportsIndex | None = None,
        *,
        layout: Layout | None = None,
        device: object = None,
    ) -> None:
        self._counter = _native.ClaheCounter(shape, dtype_name(dtype), clip_limit, tiles, range, bins, layout)
        self._device = device

    def add(self, patch: Array, origin: Integers) -> None:
        """Counts a patch whose top-left pixel is at (x, y). Patches have any size and must not overlap."""
        self._counter.add(patch, origin, self._device)

    def tables(self) -> ClaheTables:
        """What `clahe_tables` would give. It raises ValueError unless the patches have covered the raster."""
        return self._counter.tables()
