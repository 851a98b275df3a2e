"""Results with a row for each keypoint or match, and the arrays that callers give in their place."""

from typing import Any, Generic

import numpy as np

from vergence import _native
from vergence._arrays import ArrayT, dtype_name, outline
from vergence._frameworks import cast

Arrays = dict[str, Any]
Whole = tuple[Arrays, _native.QueuedCount | None]

_FLOATS = ("float16", "bfloat16", "float64")


class Rows(Generic[ArrayT]):
    """Arrays of one length. On a GPU they have spare rows, which reading a field waits to cut off."""

    __slots__ = ("_arrays", "_count", "_in_use", "_length")

    def __init__(self, arrays: Arrays, count: _native.QueuedCount | None = None) -> None:
        self._arrays = arrays
        self._count = count
        self._in_use = arrays if count is None else {}
        self._length: int | None = None

    def queued(self, field: str) -> ArrayT:
        """A field without the wait and the check. On a GPU, rows of zeros follow those in use."""
        arrays = self._queued_arrays()
        if field not in arrays:
            raise ValueError(f"queued: field is {field!r}, but must be one of {', '.join(arrays)}")
        array: ArrayT = arrays[field]
        return array

    def _queued_arrays(self) -> Arrays:
        return self._arrays

    def __len__(self) -> int:
        if self._length is not None:
            return self._length
        first = next(iter(self._arrays.values()))
        if self._count is None:
            return len(first)
        length = self._count.read(first)
        if not self._count.is_captured:  # Otherwise the next replay changes it.
            self._length = length
        return length

    def _field(self, name: str) -> ArrayT:
        array: Any = self._in_use.get(name)
        if array is None and name in self._arrays:
            array = self._arrays[name][: len(self)]
            if self._length is not None:
                self._in_use[name] = array
        return array  # type: ignore[no-any-return]

    def __getstate__(self) -> Arrays:
        return {name: self._field(name) for name in self._arrays}

    def __setstate__(self, arrays: Arrays) -> None:
        Rows.__init__(self, arrays)

    def __repr__(self) -> str:
        if self._count is not None and self._length is None:
            return f"{type(self).__name__}(len=<on the GPU>, ...)"
        name = next(iter(self._arrays))
        return f"{type(self).__name__}(len={len(self)}, {name}={outline(self._field(name))}, ...)"


def whole(rows: Rows[Any]) -> Whole:
    """What `_native` takes in a result's place, without a wait."""
    return rows._arrays, rows._count


def as_array(values: Any) -> Any:
    """Lists and numbers become arrays. `_native` refuses anything else that is not one."""
    return np.asarray(values) if isinstance(values, list | tuple | int | float | np.generic) else values


def _narrowed(array: Any, dtype: str, accepted: tuple[str, ...]) -> Any:
    """`accepted` are the beginnings of the names of the dtypes to convert. `_native` refuses the others."""
    if not hasattr(array, "dtype") or (name := dtype_name(array.dtype)) == dtype:
        return array
    return cast(array, dtype) if name.startswith(accepted) or 0 in array.shape else array


def _shaped(array: Any, width: int) -> Any:
    """Without the axis of length 1 that OpenCV's arrays have, and with the width that an empty list lacks."""
    shape = getattr(array, "shape", None)
    if shape == (0,) and width != 1:
        return array.reshape(0, width)
    if shape is not None and len(shape) == (2 if width == 1 else 3) and shape[1] == 1:
        return array[:, 0]
    return array


def as_floats(values: Any, width: int) -> Any:
    return _narrowed(_shaped(as_array(values), width), "float32", (*_FLOATS, "int", "uint"))


def as_integers(values: Any, width: int) -> Any:
    array = _shaped(as_array(values), width)
    if hasattr(array, "dtype") and dtype_name(array.dtype) == "int64":
        array = array.clip(-(2**31), 2**31 - 1)  # Or a huge index would wrap to a valid one.
    return _narrowed(array, "int32", ("int", "uint"))


def as_descriptors(values: Any) -> Any:
    """Integers are not converted, because they may be the bits of a binary descriptor."""
    return _narrowed(_shaped(as_array(values), 0), "float32", _FLOATS)


def as_mask(values: Any) -> Any:
    return _narrowed(values, "uint8", ("bool",))
