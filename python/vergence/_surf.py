from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, SupportsIndex, TypedDict, overload

from vergence import _native
from vergence._arrays import Array, ArrayT, NumpyArray
from vergence._frameworks import cast, column_beside
from vergence._rows import Rows, Whole, as_descriptors, as_floats, as_integers, as_mask, whole

if TYPE_CHECKING:
    from typing_extensions import Unpack

Orientation = Literal["full", "fast", "upright"]
Column = Array | Sequence[float] | float
Table = Array | Sequence[Sequence[float]]


class DetectOptions(TypedDict, total=False):
    """The keywords of `surf` and `detect_keypoints`. Grey levels run from 0 to 255, whatever the dtype.

    Attributes:
        threshold: The response to exceed, in grey levels squared. By default 10.
        octaves: Each has filters twice as large as the last. By default 4.
        intervals: An octave's 3 to 6 filters. Keypoints come from all but the outer two. By default 4.
        first_size: The side of the first octave's first filter, in samples: 3 (the default), 9, 15 and so on.
        step: The pixels between the first octave's samples. By default 1.
        edge_weight: More suppresses more points along slanted edges. By default 1.
        grid: Up to 16 by 16 cells, as (columns, rows), that share `max_keypoints`. By default (1, 1).
        mask: uint8 or bool of shape (H, W), on the image's device. No keypoint lies where it is 0.
        noise: The pixels' standard deviation in the image's own values, for the covariances. By default it
            is two grey levels.
    """

    threshold: float
    octaves: int
    intervals: int
    first_size: int
    step: int
    edge_weight: float
    grid: tuple[int, int]
    mask: Array | None
    noise: float | None


class Keypoints(Rows[ArrayT]):
    """What `surf` and its stages give: arrays with a row for each keypoint, and their `len`.

    On a GPU the count stays there, so the whole can be passed on without a wait. The first read of a field or
    of the length waits, and raises ValueError if the image held a NaN or an infinity. For keypoints that were
    captured in a CUDA graph every read does, and gives those of the last replay.

    The constructor wraps keypoints from elsewhere: arrays or lists of any real type, or one number for all.
    A field that was neither given nor computed is None.

    >>> import vergence as vg
    >>> vg.Keypoints([(10, 20), (30.5, 40)], size=16)
    Keypoints(len=2, xy=<numpy float32 (2, 2) on cpu>, ...)
    """

    __slots__ = ()

    def __init__(
        self,
        xy: ArrayT | Sequence[Sequence[float]],
        size: Column | None = None,
        angle: Column | None = None,
        *,
        octave: Column | None = None,
        sign: Column | None = None,
        descriptors: Table | None = None,
    ) -> None:
        arrays = {"xy": as_floats(xy, 2)}
        for name, given in {"size": size, "angle": angle, "octave": octave, "sign": sign}.items():
            if given is None:
                continue
            is_whole = name in ("octave", "sign")
            values = (as_integers if is_whole else as_floats)(given, 1)
            if getattr(values, "shape", None) == ():
                values = cast(column_beside(arrays["xy"], values.item()), "int32" if is_whole else "float32")
            arrays[name] = values
        if descriptors is not None:
            arrays["descriptors"] = as_descriptors(descriptors)
        super().__init__(arrays)

    @property
    def xy(self) -> ArrayT:
        """(N, 2) of float32, in pixels. The centre of the top-left pixel is (0, 0)."""
        return self._field("xy")

    @property
    def size(self) -> ArrayT:
        """(N,) of float32: the side of the filter that responds most, in pixels, as in OpenCV's SURF."""
        return self._field("size")

    @property
    def angle(self) -> ArrayT:
        """(N,) of float32: degrees from the x axis towards the y axis, from 0 to below 360."""
        return self._field("angle")

    @property
    def response(self) -> ArrayT:
        """(N,) of float32: the determinant of the Hessian."""
        return self._field("response")

    @property
    def covariance(self) -> ArrayT:
        """(N, 2, 2) of float32: that of the position, in pixels squared."""
        return self._field("covariance")

    @property
    def octave(self) -> ArrayT:
        """(N,) of int32, from 0."""
        return self._field("octave")

    @property
    def sign(self) -> ArrayT:
        """(N,) of int32: 1 for a dark blob, and -1 for a bright one."""
        return self._field("sign")

    @property
    def descriptors(self) -> ArrayT:
        """(N, length) of float32. Each has a norm of 1, or is all zeros if its patch is flat."""
        return self._field("descriptors")


def _keypoints(result: Whole) -> Keypoints[Any]:
    keypoints: Keypoints[Any] = Keypoints.__new__(Keypoints)
    Rows.__init__(keypoints, *result)
    return keypoints


def _with_mask(options: DetectOptions) -> DetectOptions:
    if "mask" in options:
        options["mask"] = as_mask(options["mask"])
    return options


@overload
def surf(
    image: NumpyArray,
    max_keypoints: SupportsIndex = ...,
    *,
    orientation: Orientation = ...,
    length: int = ...,
    weighted: bool = ...,
    range: tuple[float, float] | None = ...,
    device: object = ...,
    **options: "Unpack[DetectOptions]",
) -> Keypoints[NumpyArray]: ...
@overload
def surf(
    image: ArrayT,
    max_keypoints: SupportsIndex = ...,
    *,
    orientation: Orientation = ...,
    length: int = ...,
    weighted: bool = ...,
    range: tuple[float, float] | None = ...,
    device: object = ...,
    **options: "Unpack[DetectOptions]",
) -> Keypoints[ArrayT]: ...
def surf(
    image: Array,
    max_keypoints: SupportsIndex = 2000,
    *,
    orientation: Orientation = "full",
    length: int = 64,
    weighted: bool = True,
    range: tuple[float, float] | None = None,
    device: object = None,
    **options: "Unpack[DetectOptions]",
) -> Keypoints[Any]:
    """Finds keypoints, orients them and describes them. The strongest come first, cell by cell of a grid.

    Args:
        image: uint8, uint16 or float32, (H, W) or (H, W, C), grey or RGB. Alpha is ignored.
        max_keypoints: The strongest are kept.
        orientation: "full" takes the strongest direction among the gradients, "fast" that of their sum, and
            "upright" 0, for cameras that do not roll.
        length: Of a descriptor: 64 or 128.
        weighted: A descriptor's cells overlap and fade. Otherwise they are plain squares.
        range: The values that are black and white. By default 0 and 255 for uint8, or the image's extremes.
        device: "cuda" or "cuda:N" works on host arrays there. By default the work runs where the arrays are.
        options: threshold, octaves, intervals, first_size, step, edge_weight, grid, mask and noise, which
            `DetectOptions` describes.

    >>> import numpy as np, vergence as vg
    >>> y, x = np.mgrid[:96, :96]
    >>> spot = np.exp(-((x - 40) ** 2 + (y - 50) ** 2) / 32).astype(np.float32)
    >>> keypoints = vg.surf(spot, max_keypoints=1)
    >>> keypoints.xy.round().tolist(), keypoints.sign.tolist(), keypoints.descriptors.shape
    ([[40.0, 50.0]], [-1], (1, 64))
    """
    return _keypoints(
        _native.surf(image, max_keypoints, orientation, length, weighted, range, device, _with_mask(options))
    )


class SurfTable(Generic[ArrayT]):
    """An image's integral, for calling `surf`'s stages one by one. They give the same bytes as it does.

    The arguments are those of `surf`. The table lies on the device that does the work, and cannot be pickled.

    >>> import numpy as np, vergence as vg
    >>> vg.SurfTable(np.zeros((48, 64), np.uint8))
    <SurfTable for 64x48 on cpu>
    """

    __slots__ = ("_table",)

    @overload
    def __init__(
        self: "SurfTable[NumpyArray]",
        image: NumpyArray,
        *,
        range: tuple[float, float] | None = ...,
        device: object = ...,
    ) -> None: ...
    @overload
    def __init__(
        self, image: ArrayT, *, range: tuple[float, float] | None = ..., device: object = ...
    ) -> None: ...
    def __init__(
        self, image: Array, *, range: tuple[float, float] | None = None, device: object = None
    ) -> None:
        self._table = _native.SurfTable(image, range, device)

    def __repr__(self) -> str:
        return repr(self._table)


def _native_table(table: object) -> object:
    return table._table if isinstance(table, SurfTable) else table


def detect_keypoints(
    table: SurfTable[ArrayT], max_keypoints: SupportsIndex = 2000, **options: "Unpack[DetectOptions]"
) -> Keypoints[ArrayT]:
    """Keypoints with angles of 0 and no descriptors, in the library and on the device of the table's image.

    The options are those of `surf`, which `DetectOptions` describes.

    >>> import numpy as np, vergence as vg
    >>> table = vg.SurfTable(np.random.default_rng(0).integers(0, 256, (96, 96), dtype=np.uint8))
    >>> keypoints = vg.detect_keypoints(table, 5, threshold=1)
    >>> len(keypoints), keypoints.descriptors
    (5, None)
    """
    return _keypoints(_native.detect_keypoints(_native_table(table), max_keypoints, _with_mask(options)))


def _given(operation: str, keypoints: Any, size: Column | None, angle: Column | None = None) -> Whole:
    if not isinstance(keypoints, Keypoints):
        return whole(Keypoints(keypoints, size, angle))
    if size is not None or angle is not None:
        raise TypeError(
            f"{operation}: a size or an angle goes with an array of positions, not with Keypoints"
        )
    return whole(keypoints)


def _extended(given: Whole, computed: Whole) -> Keypoints[Any]:
    return _keypoints((given[0] | computed[0], computed[1]))


@overload
def orient_keypoints(
    table: SurfTable[Any], keypoints: Keypoints[ArrayT], *, orientation: Orientation = ...
) -> Keypoints[ArrayT]: ...
@overload
def orient_keypoints(
    table: SurfTable[Any],
    keypoints: NumpyArray | Sequence[Sequence[float]],
    size: Column,
    *,
    orientation: Orientation = ...,
) -> Keypoints[NumpyArray]: ...
@overload
def orient_keypoints(
    table: SurfTable[Any], keypoints: ArrayT, size: Column, *, orientation: Orientation = ...
) -> Keypoints[ArrayT]: ...
def orient_keypoints(
    table: SurfTable[Any], keypoints: Any, size: Column | None = None, *, orientation: Orientation = "full"
) -> Keypoints[Any]:
    """The same keypoints with new angles.

    Args:
        table: That of the image.
        keypoints: `Keypoints`, or positions of shape (N, 2). They are on the host or the table's device, and
            so is the result.
        size: With positions: a size in pixels for each, or one for all.
        orientation: As for `surf`.

    >>> import numpy as np, vergence as vg
    >>> brighter_below = np.mgrid[:96, :96][0].astype(np.uint8)
    >>> vg.orient_keypoints(vg.SurfTable(brighter_below), [(48, 48)], size=15).angle.round().tolist()
    [90.0]
    """
    given = _given("orient_keypoints", keypoints, size)
    return _extended(given, _native.orient_keypoints(_native_table(table), given, orientation))


@overload
def describe_keypoints(
    table: SurfTable[Any], keypoints: Keypoints[ArrayT], *, length: int = ..., weighted: bool = ...
) -> Keypoints[ArrayT]: ...
@overload
def describe_keypoints(
    table: SurfTable[Any],
    keypoints: NumpyArray | Sequence[Sequence[float]],
    size: Column,
    angle: Column | None = ...,
    *,
    length: int = ...,
    weighted: bool = ...,
) -> Keypoints[NumpyArray]: ...
@overload
def describe_keypoints(
    table: SurfTable[Any],
    keypoints: ArrayT,
    size: Column,
    angle: Column | None = ...,
    *,
    length: int = ...,
    weighted: bool = ...,
) -> Keypoints[ArrayT]: ...
def describe_keypoints(
    table: SurfTable[Any],
    keypoints: Any,
    size: Column | None = None,
    angle: Column | None = None,
    *,
    length: int = 64,
    weighted: bool = True,
) -> Keypoints[Any]:
    """The same keypoints with descriptors. None is dropped: what lies outside the image counts as flat.

    Args:
        table, keypoints, size: As for `orient_keypoints`.
        angle: With positions: degrees for each, or one number for all. Without angles they are upright.
        length, weighted: As for `surf`.

    >>> import numpy as np, vergence as vg
    >>> table = vg.SurfTable(np.random.default_rng(0).integers(0, 256, (96, 96), dtype=np.uint8))
    >>> vg.describe_keypoints(table, [(30, 40), (60.5, 50)], size=15, length=128).descriptors.shape
    (2, 128)
    """
    given = _given("describe_keypoints", keypoints, size, angle)
    return _extended(given, _native.describe_keypoints(_native_table(table), given, length, weighted))


def positions(keypoints: object) -> object:
    """What `_native` takes for `Keypoints`, or for their `xy` alone."""
    return whole(keypoints) if isinstance(keypoints, Keypoints) else as_floats(keypoints, 2)


@overload
def keypoints_preview(image: NumpyArray, keypoints: Keypoints[Any] | Table) -> NumpyArray: ...
@overload
def keypoints_preview(image: ArrayT, keypoints: Keypoints[Any] | Table) -> ArrayT: ...
def keypoints_preview(image: Array, keypoints: Keypoints[Any] | Table) -> Any:
    """An RGB uint8 picture of an image with its keypoints, or with marks at positions of shape (N, 2).

    A circle is a keypoint's size across, has a radius at its angle, and is blue for a dark blob, orange for a
    bright one, and green without a sign. On a GPU this waits.

    >>> import numpy as np, vergence as vg
    >>> vg.keypoints_preview(np.zeros((20, 20), np.uint8), vg.Keypoints([(9, 9)], size=10))[9, 4].tolist()
    [40, 230, 60]
    """
    return _native.keypoints_preview(image, positions(keypoints))
