from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, SupportsIndex, TypedDict, overload

from vergence import _native
from vergence._arrays import Array, ArrayT, NumpyArray, dtype_name, outline
from vergence._cameras import Intrinsics, Numbers, cameras, one_for_each

if TYPE_CHECKING:
    from typing_extensions import Unpack  # Python 3.10's typing lacks it.

# An item for each view. None leaves that view to the default.
PerView = Array | Sequence[Numbers | None] | None


class MvsOptions(TypedDict, total=False):
    """The keywords that `mvs` and `dense` share.

    PatchMatch:
        preset: "accurate" (the default) or "fast".
        max_image_size: Views are shrunk until their longer side has at most this many pixels.
        geometric_consistency: False leaves out the passes that prefer depths which other maps confirm.
        seed: Of the random search. A seed gives the same bytes on any device.

    Which depths a map keeps:
        filter: False keeps them all.
        min_correlation: Of a pixel's window with its sources, from -1 to 1.
        min_triangulation_angle: Sources must see the point from at least this many degrees away.
        max_source_error: A source agrees if its own depth leads back to within this many pixels.
        min_agreeing_sources: How many must agree, or all of them if there are fewer.

    When depths become a point:
        min_views: The fewest views that must agree, the point's own included.
        min_pixels: The fewest pixels that must agree, in all those views.
        max_views: The most views that are merged.
        max_reprojection_error: In pixels.
        max_depth_error: As a share of the depth.
        max_normal_error: In degrees.
        box: The least and the greatest (x, y, z). Points outside are left out.
    """

    preset: Literal["accurate", "fast"]
    max_image_size: SupportsIndex | None
    geometric_consistency: bool
    seed: SupportsIndex
    filter: bool
    min_correlation: float
    min_triangulation_angle: float
    max_source_error: float
    min_agreeing_sources: SupportsIndex
    min_views: SupportsIndex
    min_pixels: SupportsIndex
    max_views: SupportsIndex
    max_reprojection_error: float
    max_depth_error: float
    max_normal_error: float
    box: Numbers | None


class Rejections(NamedTuple):
    """How many pixels each test rejected. A pixel is counted for the first test that it failed.

    The first three are the maps' filter. `no_depth` came to fusion without a depth, so it includes them.
    """

    correlation: int
    triangulation_angle: int
    consistency: int
    no_depth: int
    mask: int
    depth_error: int
    normal_error: int
    seen_through: int
    too_few_pixels: int
    box: int


def _outlined(result: Any) -> str:
    parts = (f"{field.name}={outline(getattr(result, field.name))}" for field in fields(result))
    return f"{type(result).__name__}({', '.join(parts)})"


@dataclass(slots=True, repr=False, eq=False)
class ViewMaps(Generic[ArrayT]):
    """One view's maps, from `mvs`."""

    depth: ArrayT
    """(H, W) of float32, along the camera's z axis, in the units of the poses. NaN where there is none."""
    normals: ArrayT
    """(H, W, 3) of float32: a unit vector in the camera's frame that faces it, or zeros without a depth."""
    intrinsics: Intrinsics
    """Of the maps, which are smaller than the image under `max_image_size`."""

    __repr__ = _outlined


@dataclass(slots=True, repr=False, eq=False)
class PointCloud(Generic[ArrayT]):
    """Coloured, oriented points, from `mvs`."""

    positions: ArrayT
    """(N, 3): x, y and z in the world."""
    normals: ArrayT
    """(N, 3) of float32: unit vectors that face the cameras."""
    colours: ArrayT
    """(N, 3) of uint8: red, green and blue."""
    view_counts: ArrayT
    """(N,) of int32: how many views saw each point."""
    view_indices: ArrayT
    """int32: the first point's views, then the second's, and so on."""

    __repr__ = _outlined


@dataclass(slots=True, eq=False)
class MvsResult(Generic[ArrayT]):
    """What `mvs` gives."""

    maps: list[ViewMaps[ArrayT]]
    """In the order of the images."""
    cloud: PointCloud[ArrayT]
    rejections: Rejections
    """They tell why a cloud is thin or empty."""


@overload
def mvs(
    images: NumpyArray | Sequence[NumpyArray],
    intrinsics: Numbers,
    poses: Numbers,
    *,
    sources: PerView = ...,
    depth_ranges: PerView = ...,
    dtype: object = ...,
    device: object = ...,
    **options: "Unpack[MvsOptions]",
) -> MvsResult[NumpyArray]: ...
@overload
def mvs(
    images: Sequence[ArrayT] | ArrayT,
    intrinsics: Numbers,
    poses: Numbers,
    *,
    sources: PerView = ...,
    depth_ranges: PerView = ...,
    dtype: object = ...,
    device: object = ...,
    **options: "Unpack[MvsOptions]",
) -> MvsResult[ArrayT]: ...
def mvs(
    images: Sequence[Array] | Array,
    intrinsics: Numbers,
    poses: Numbers,
    *,
    sources: PerView = None,
    depth_ranges: PerView = None,
    dtype: object = "float64",
    device: object = None,
    **options: "Unpack[MvsOptions]",
) -> MvsResult[Any]:
    """Depth and normal maps from undistorted views with known cameras, and their fused cloud.

    On a GPU this waits.

    Args:
        images: uint8 or uint16 arrays, (H, W) or (H, W, C), grey or RGB, or one array that stacks them. They
            may differ in size. Alpha is ignored.
        intrinsics: (fx, fy, cx, cy) or a 3x3 matrix, for all views or for each. The centre of the top-left
            pixel is (0, 0), so take 0.5 from COLMAP's cx and cy.
        poses: For each view a 3x4 or 4x4 matrix, camera from world, with x right, y down and z ahead.
        sources: For each view, the indices of those to match it against, best first. By default they are
            chosen from the cameras.
        depth_ranges: For each view, (nearest, farthest). By default, all that its sources can measure.
        dtype: Of the cloud's positions: float64, or float32, which is too coarse far from the origin.
        device: "cuda" or "cuda:N" works on host arrays there. By default the work runs where the arrays are.
        options: See `MvsOptions`.

    Three cameras, 0.25 apart, face a wall at a depth of 2:

    >>> import numpy as np, vergence as vg
    >>> wall = np.random.default_rng(0).integers(0, 256, (48, 80), dtype=np.uint8)
    >>> images = [wall[:, 8 * i : 8 * i + 64] for i in range(3)]
    >>> poses = [np.c_[np.eye(3), [-0.25 * i, 0, 0]] for i in range(3)]
    >>> result = vg.mvs(images, (64, 64, 31.5, 23.5), poses, preset="fast")
    >>> round(float(np.nanmedian(result.maps[1].depth)), 1)
    2.0
    >>> round(float(np.median(result.cloud.positions[:, 2])), 1)
    2.0
    """
    if not isinstance(images, Iterable) or isinstance(images, str):
        raise TypeError(f"mvs: images is of type {type(images).__name__}, but must be a sequence of arrays")
    pictures = list(images)
    count = len(pictures)

    def per_view(name: str, values: PerView) -> list[Any]:
        return count * [None] if values is None else one_for_each(name, values, count)

    maps, cloud, rejections = _native.mvs(
        pictures,
        cameras(intrinsics, poses, count),
        per_view("sources", sources),
        per_view("depth_ranges", depth_ranges),
        dtype_name(dtype),
        device,
        options,
    )
    return MvsResult(
        [ViewMaps(depth, normals, Intrinsics(*lens)) for depth, normals, lens in maps],
        PointCloud(*cloud),
        Rejections(*rejections),
    )
