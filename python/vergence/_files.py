import os
from typing import Any, NamedTuple

import numpy as np

from vergence import _native
from vergence._arrays import Array, NumpyArray

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]


class ImageInfo(NamedTuple):
    """What `read_image_info` gives."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def read_image(path: Path, upright: bool = True) -> NumpyArray:
    """The pixels of a JPEG, PNG, TIFF, PNM or PFM file, in the file's own type.

    The shape is (H, W) for grey, and otherwise (H, W, C): grey and alpha, RGB or RGBA. `upright` turns the
    pixels as the file's EXIF orientation says. A missing, cut-off or damaged file raises OSError.

    >>> import numpy as np, vergence as vg
    >>> vg.write_image("deep.png", np.uint16([[1, 60000]]))
    >>> vg.read_image("deep.png")
    array([[    1, 60000]], dtype=uint16)
    """
    return _native.read_image(path, upright)


def read_image_info(path: Path, upright: bool = True) -> ImageInfo:
    """The shape and type that `read_image` would give, from the file's header alone.

    >>> import numpy as np, vergence as vg
    >>> vg.write_image("black.jpg", np.zeros((48, 64, 3), np.uint8))
    >>> vg.read_image_info("black.jpg")
    ImageInfo(shape=(48, 64, 3), dtype=dtype('uint8'))
    """
    shape, dtype = _native.read_image_info(path, upright)
    return ImageInfo(shape, np.dtype(dtype))


def write_image(path: Path, image: Array, *, quality: int = 95) -> None:
    """Writes an (H, W) or (H, W, C) array from any device. The file appears whole or not at all.

    The extension picks the format: .png, .jpg, .tif, .pgm, .ppm, .pnm or .pfm. Values are never converted to
    fit one. `quality` is JPEG's, from 1 to 100.

    >>> import numpy as np, vergence as vg
    >>> vg.write_image("disparity.pfm", np.float32([[0.5, 12.25]]))
    >>> vg.read_image("disparity.pfm").tolist()
    [[0.5, 12.25]]
    """
    _native.write_image(path, image, quality)
