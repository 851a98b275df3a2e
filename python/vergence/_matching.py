from typing import Any, Literal, SupportsIndex, overload

from vergence import _native
from vergence._arrays import Array, ArrayT, NumpyArray
from vergence._frameworks import cast
from vergence._rows import Arrays, Rows, Whole, as_descriptors, as_integers, whole
from vergence._surf import Keypoints, Table, positions

Model = Literal["homography", "fundamental"]


class Matches(Rows[ArrayT]):
    """What `match` and `match_stereo` give: arrays with a row for each match, in the first set's order.

    On a GPU they are read as `Keypoints` are, and raise ValueError if a descriptor held a NaN or an infinity.
    """

    __slots__ = ()

    @property
    def indices(self) -> ArrayT:
        """(N, 2) of int32: a row of the first set, and its nearest in the second."""
        return self._field("indices")

    @property
    def distances(self) -> ArrayT:
        """(N,) of float32, Euclidean."""
        return self._field("distances")

    @property
    def second_indices(self) -> ArrayT:
        """(N,) of int32: the next nearest in the second set, or -1 if there is none."""
        return self._field("second_indices")

    @property
    def second_distances(self) -> ArrayT:
        """(N,) of float32: infinite if there is no next nearest."""
        return self._field("second_distances")


class Verification(Rows[ArrayT]):
    """What `verify` gives. Its `len` is the number of inliers, so it is false where there is no model.

    On a GPU it is read as `Keypoints` are, and raises ValueError if a matched point was not finite, or an
    index out of range. From `queued`, the inliers are uint8, and a missing model is all zeros.
    """

    __slots__ = ("_flags", "_model")

    def __init__(self, model: ArrayT, flags: Whole, inliers: Whole) -> None:
        super().__init__(*inliers)
        self._model = model
        self._flags: Rows[ArrayT] = Rows(*flags)

    @property
    def model(self) -> ArrayT | None:
        """(3, 3) of float64, as OpenCV has it, or None if no model has more support than chance gives."""
        return self._model if len(self) else None

    @property
    def inliers(self) -> ArrayT:
        """A bool for each match that was given."""
        len(self)  # It raises a fault.
        flags: ArrayT = cast(self._flags._field("inliers"), "bool")
        return flags

    @property
    def indices(self) -> ArrayT:
        """(N, 2) of int32: the inliers' pairs, in order."""
        return self._field("indices")

    def _queued_arrays(self) -> Arrays:
        return {"model": self._model} | self._flags._arrays | self._arrays

    def __getstate__(self) -> Arrays:
        return super().__getstate__() | self._flags.__getstate__() | {"model": self._model}

    def __setstate__(self, arrays: Arrays) -> None:
        flags, inliers = ({name: arrays[name]} for name in ("inliers", "indices"))
        Verification.__init__(self, arrays["model"], (flags, None), (inliers, None))


def _descriptors(keypoints: object) -> object:
    return whole(keypoints) if isinstance(keypoints, Keypoints) else as_descriptors(keypoints)


def _pairs(matches: object) -> object:
    return whole(matches) if isinstance(matches, Matches | Verification) else as_integers(matches, 2)


@overload
def match(
    a: NumpyArray,
    b: Keypoints[Any] | Array,
    ratio: float | None = ...,
    cross_check: bool = ...,
    *,
    device: object = ...,
) -> Matches[NumpyArray]: ...
@overload
def match(
    a: Keypoints[ArrayT] | ArrayT,
    b: Keypoints[Any] | Array,
    ratio: float | None = ...,
    cross_check: bool = ...,
    *,
    device: object = ...,
) -> Matches[ArrayT]: ...
def match(
    a: Keypoints[Any] | Array,
    b: Keypoints[Any] | Array,
    ratio: float | None = 0.8,
    cross_check: bool = False,
    *,
    device: object = None,
) -> Matches[Any]:
    """Finds the two nearest descriptors of `b` for each of `a`, exactly as brute force would.

    Args:
        a, b: `Keypoints`, which do not wait for a GPU, or descriptors of shape (N, length), of any length.
            Other floats are converted to float32.
        ratio: A match is kept if its distance is below this times the next nearest's. None keeps every row.
        cross_check: Keeps a match only if the row of `a` is also the nearest to the row of `b`.
        device: "cuda" or "cuda:N" works on host arrays there. By default the work runs where the arrays are.

    The last row is as near to one row as to the other, so it has no match:

    >>> import numpy as np, vergence as vg
    >>> matches = vg.match(np.float32([[0, 1], [9, 0], [5, 0]]), np.float32([[10, 0], [0, 0]]))
    >>> matches.indices.tolist(), matches.distances.tolist()
    ([[0, 1], [1, 0]], [1.0, 1.0])
    """
    return Matches(*_native.match(_descriptors(a), _descriptors(b), ratio, cross_check, device))


def match_stereo(
    left: Keypoints[ArrayT],
    right: Keypoints[Any],
    max_disparity: float | None = None,
    min_disparity: float = 0,
    *,
    row_tolerance: float = 2,
    max_size_ratio: float = 1.5,
    ratio: float | None = 0.8,
    cross_check: bool = False,
    device: object = None,
) -> Matches[ArrayT]:
    """Matches the keypoints of a rectified pair along its rows.

    Args:
        left, right: They need `xy` and `descriptors`. Where both have `size`, `octave` or `sign`, these are
            used, and signs must be equal.
        max_disparity: Disparities, which are the left x less the right x, lie below this.
        min_disparity: The least disparity. It may be negative.
        row_tolerance: How far y may differ, in pixels. It doubles with each octave of the coarser keypoint.
        max_size_ratio: The most that the larger size may be, as a multiple of the smaller.
        ratio, cross_check, device: As for `match`, among the pairs that the limits above admit.

    >>> import numpy as np, vergence as vg
    >>> left = vg.Keypoints([(50, 10)], descriptors=[[1.0]])
    >>> right = vg.Keypoints([(45, 30), (40, 11)], descriptors=[[1.0], [2.0]])
    >>> vg.match_stereo(left, right, max_disparity=16).indices.tolist()
    [[0, 1]]
    """
    for name, side in (("left", left), ("right", right)):
        if not isinstance(side, Keypoints):
            raise TypeError(
                f"match_stereo: {name} is of type {type(side).__name__}, but must be Keypoints; "
                "Keypoints(xy, descriptors=...) wraps arrays"
            )
    limits = max_disparity, min_disparity, row_tolerance, max_size_ratio
    return Matches(*_native.match_stereo(whole(left), whole(right), *limits, ratio, cross_check, device))


@overload
def verify(
    a: NumpyArray,
    b: Keypoints[Any] | Table,
    matches: Rows[Any] | Table | None = ...,
    model: Model = ...,
    *,
    threshold: float | None = ...,
    seed: SupportsIndex = ...,
    confidence: float = ...,
    max_iterations: SupportsIndex = ...,
    device: object = ...,
) -> Verification[NumpyArray]: ...
@overload
def verify(
    a: Keypoints[ArrayT] | ArrayT,
    b: Keypoints[Any] | Table,
    matches: Rows[Any] | Table | None = ...,
    model: Model = ...,
    *,
    threshold: float | None = ...,
    seed: SupportsIndex = ...,
    confidence: float = ...,
    max_iterations: SupportsIndex = ...,
    device: object = ...,
) -> Verification[ArrayT]: ...
def verify(
    a: Keypoints[Any] | Table,
    b: Keypoints[Any] | Table,
    matches: Rows[Any] | Table | None = None,
    model: Model = "homography",
    *,
    threshold: float | None = None,
    seed: SupportsIndex = 0,
    confidence: float = 0.999,
    max_iterations: SupportsIndex = 100_000,
    device: object = None,
) -> Verification[Any]:
    """Finds the model that most matches agree with, and those matches.

    Args:
        a, b: `Keypoints`, or positions of shape (N, 2) or (N, 1, 2), which are converted to float32.
        matches: `Matches`, an earlier `Verification`, or pairs of indices of shape (N, 2). Without them `a`
            and `b` are positions whose rows correspond.
        model: "homography" has b ~ H a, for a plane or a camera that only turns. "fundamental" has
            b' F a = 0, for any rigid scene.
        threshold: An inlier's largest error in pixels: the distance from b to H a, by default 3, or
            Sampson's distance, by default 1.
        seed: The same seed gives the same bytes.
        confidence: Sampling stops once a better model would have been found with this probability.
        max_iterations: The most samples to draw.
        device: "cuda" or "cuda:N" works on host arrays there. By default the work runs where the arrays are.

    >>> import numpy as np, vergence as vg
    >>> a = np.random.default_rng(0).uniform(0, 500, (30, 2))
    >>> b = a + (7, -3)
    >>> b[0] += 50
    >>> result = vg.verify(a, b)
    >>> result.model[:2, 2].round().tolist(), result.inliers[:3].tolist(), len(result)
    ([7.0, -3.0], [False, True, True], 29)
    """
    if matches is None and (isinstance(a, Keypoints) or isinstance(b, Keypoints)):
        raise TypeError(
            "verify: matches is None, but Keypoints need them; if their rows correspond, give .xy"
        )
    options = model, threshold, seed, confidence, max_iterations
    return Verification(*_native.verify(positions(a), positions(b), _pairs(matches), *options, device))


@overload
def matches_preview(
    image_a: NumpyArray,
    image_b: Array,
    a: Keypoints[Any] | Table,
    b: Keypoints[Any] | Table,
    matches: Rows[Any] | Table,
) -> NumpyArray: ...
@overload
def matches_preview(
    image_a: ArrayT,
    image_b: Array,
    a: Keypoints[Any] | Table,
    b: Keypoints[Any] | Table,
    matches: Rows[Any] | Table,
) -> ArrayT: ...
def matches_preview(
    image_a: Array,
    image_b: Array,
    a: Keypoints[Any] | Table,
    b: Keypoints[Any] | Table,
    matches: Rows[Any] | Table,
) -> Any:
    """An RGB uint8 picture of two images side by side, with a line for each match or inlier.

    The images may differ in size, dtype and channels. The rest is as for `verify`. On a GPU this waits.

    >>> import numpy as np, vergence as vg
    >>> first, second = np.zeros((20, 30), np.uint8), np.zeros((25, 40, 3), np.float32)
    >>> vg.matches_preview(first, second, [(5, 5)], [(9, 9)], [(0, 0)]).shape
    (25, 70, 3)
    """
    return _native.matches_preview(image_a, image_b, positions(a), positions(b), _pairs(matches))
