"""Photographs to depth, on the caller's NumPy, PyTorch, CuPy or JAX arrays.

Results come back in the same library and on the same device, and are the same bytes on a CPU and a GPU.

>>> import numpy as np
>>> import vergence as vg
>>> scene = np.random.default_rng(0).integers(0, 256, (48, 72), dtype=np.uint8)
>>> result = vg.stereo(scene[:, :64], scene[:, 8:], max_disparity=16)
>>> round(float(np.median(result.disparity)))
8
"""

from vergence import _native
from vergence._cameras import Intrinsics
from vergence._clahe import ClaheCounter, apply_clahe, clahe, clahe_tables
from vergence._dense import DenseResult, DenseSeconds, dense
from vergence._files import ImageInfo, read_image, read_image_info, write_image
from vergence._flips import flip, rotate90, transpose
from vergence._integral import box_sum, integral
from vergence._matching import Matches, Verification, match, match_stereo, matches_preview, verify
from vergence._mrf import MrfResult, solve_mrf
from vergence._mvs import MvsOptions, MvsResult, PointCloud, Rejections, ViewMaps, mvs
from vergence._native import ClaheTables, DeviceError
from vergence._stereo import StereoResult, disparity_preview, stereo
from vergence._surf import (
    DetectOptions,
    Keypoints,
    SurfTable,
    describe_keypoints,
    detect_keypoints,
    keypoints_preview,
    orient_keypoints,
    surf,
)
from vergence._system import (
    GpuInfo,
    MemoryUsage,
    SelfTestResult,
    empty_cache,
    get_num_threads,
    list_gpus,
    memory_usage,
    self_test,
    set_num_threads,
    simd_target,
)

__all__ = [
    "ClaheCounter",
    "ClaheTables",
    "DenseResult",
    "DenseSeconds",
    "DetectOptions",
    "DeviceError",
    "GpuInfo",
    "ImageInfo",
    "Intrinsics",
    "Keypoints",
    "Matches",
    "MemoryUsage",
    "MrfResult",
    "MvsOptions",
    "MvsResult",
    "PointCloud",
    "Rejections",
    "SelfTestResult",
    "StereoResult",
    "SurfTable",
    "Verification",
    "ViewMaps",
    "apply_clahe",
    "box_sum",
    "clahe",
    "clahe_tables",
    "dense",
    "describe_keypoints",
    "detect_keypoints",
    "disparity_preview",
    "empty_cache",
    "flip",
    "get_num_threads",
    "integral",
    "keypoints_preview",
    "list_gpus",
    "match",
    "match_stereo",
    "matches_preview",
    "memory_usage",
    "mvs",
    "orient_keypoints",
    "read_image",
    "read_image_info",
    "rotate90",
    "self_test",
    "set_num_threads",
    "simd_target",
    "solve_mrf",
    "stereo",
    "surf",
    "transpose",
    "verify",
    "write_image",
]
__version__: str = _native.version()

# Pickles name a class by its module, and only the public name is sure to last.
for _name in __all__:
    globals()[_name].__module__ = __name__
