"""How arrays are typed and printed."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, Literal, Protocol, TypeVar

import numpy as np

_HOST_DEVICE_TYPES = (1, 3)  # DLPack's numbers for ordinary and pinned memory.


class Array(Protocol):
    """A NumPy, PyTorch, CuPy or JAX array, or any other that DLPack can share."""

    def __dlpack__(self) -> Any: ...


ArrayT = TypeVar("ArrayT", bound=Array)
# NumPy's type names the dtype, which a result does not share with its input.
NumpyArray = np.ndarray[Any, np.dtype[Any]]
NumpyFloats = np.ndarray[Any, np.dtype[np.float32]]
Layout = Literal["HW", "HWC", "CHW", "NHW", "NHWC", "NCHW"]


def dtype_name(dtype: object) -> str:
    """NumPy's name for any library's dtype. Anything else gives its text, for the message that refuses it."""
    return _remembered_name(dtype) if isinstance(dtype, Hashable) else str(dtype)


@lru_cache  # NumPy takes microseconds to spell a name.
def _remembered_name(dtype: Any) -> str:
    try:
        return str(np.dtype(dtype).name)
    except (SyntaxError, TypeError, ValueError):
        return str(dtype).removeprefix("torch.")


def outline(array: Any) -> str:
    """Such as `<torch float32 (480, 640) on cuda:0>`. It does not wait for a GPU."""
    if not hasattr(array, "dtype"):
        return repr(array)
    library = type(array).__module__.partition(".")[0].removesuffix("lib")
    dtype = str(array.dtype).rpartition(".")[2]
    device_type, index = array.__dlpack_device__()
    device = "cpu" if device_type in _HOST_DEVICE_TYPES else f"cuda:{index}"
    return f"<{library} {dtype} {tuple(array.shape)} on {device}>"
