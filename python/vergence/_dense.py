import pathlib
import sys
import warnings
from typing import TYPE_CHECKING, NamedTuple

from vergence import _native
from vergence._files import Path
from vergence._mvs import MvsOptions, Rejections

if TYPE_CHECKING:
    from typing_extensions import Unpack


class DenseSeconds(NamedTuple):
    """How long each stage of `dense` took. Maps are written meanwhile, so `writing` is only what was left."""

    reading: float
    patch_match: float
    fusion: float
    writing: float


class DenseResult(NamedTuple):
    """What `dense` gives."""

    cloud: pathlib.Path
    """The PLY file."""
    points: int
    views: int
    """How many views have maps."""
    reused_views: int
    """How many of those had them from an earlier run."""
    skipped_views: int
    """How many have none. A warning names each."""
    double_coordinates: bool
    """Whether the file has doubles, because floats would be too coarse so far from the origin."""
    rejections: Rejections
    seconds: DenseSeconds


class _ProgressBar:
    def __init__(self) -> None:
        from tqdm import tqdm  # It takes longer to import than this package.

        layout = "{desc:10} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
        # Without nrows, a terminal that reports no size would hide the bar.
        self.bar = tqdm(total=1, bar_format=layout, miniters=0, leave=False, nrows=24)

    def show(self, stage: str, done: float, seconds_left: float | None) -> None:
        is_new_stage = stage != self.bar.desc
        self.bar.set_description_str(stage, refresh=False)
        # tqdm's own estimate would not know how the stages differ in speed.
        if seconds_left is not None:
            self.bar.set_postfix_str(f"{self.bar.format_interval(seconds_left)} left", refresh=False)
        self.bar.n = done
        if not self.bar.update(0) and is_new_stage:
            self.bar.refresh()


def dense(
    workspace: Path,
    output: Path | None = None,
    *,
    preview: Path | None = None,
    masks: Path | None = None,
    min_depth: float | None = None,
    max_depth: float | None = None,
    overwrite: bool = False,
    device: object = "auto",
    progress: bool | None = None,
    **options: "Unpack[MvsOptions]",
) -> DenseResult:
    """Takes an undistorted COLMAP workspace to depth maps, normal maps and a fused cloud.

    Maps from an earlier call are reused if nothing that they were made from has changed. A view that is
    skipped gets a UserWarning. An empty cloud raises RuntimeError, which counts the pixels that each test
    rejected.

    Args:
        workspace: The folder that holds images/ and sparse/. The maps go into its stereo/.
        output: The PLY file, which is simply replaced. By default fused.ply in the workspace.
        preview: An image file for a picture of the cloud.
        masks: A folder with `<image name>.png` for each view that has a mask. Pixels of 0 are not fused.
        min_depth, max_depth: Each replaces that end of the range which a view's sparse points give.
        overwrite: Replace another program's maps, and its fused.ply in the workspace.
        device: "cpu", "cuda" or "cuda:N". "auto" is the first GPU, or the CPU if no GPU can do the work.
        progress: Whether to show a bar with the time left. By default, if sys.stderr is a terminal.
        options: See `MvsOptions`.

    >>> import vergence as vg
    >>> result = vg.dense("workspace", preset="fast")
    >>> str(result.cloud), result.points > 0
    ('workspace/fused.ply', True)
    """
    if progress is None:
        progress = hasattr(sys.stderr, "isatty") and sys.stderr.isatty()
    display = _ProgressBar() if progress else None

    def warn(note: str) -> None:
        if display:
            display.bar.clear()
        warnings.warn(note, stacklevel=3)

    show = display.show if display else None
    try:
        summary, rejections, seconds = _native.dense(
            workspace, output, preview, masks, min_depth, max_depth, overwrite, device, options, show, warn
        )
    finally:
        if display:
            display.bar.close()
    return DenseResult(*summary, Rejections(*rejections), DenseSeconds(*seconds))
