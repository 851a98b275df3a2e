"""What differs between the array libraries. None is imported here: its array shows that it is loaded."""

import sys
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

Extents = tuple[int, ...]
# Takes a shape, its tight strides in elements, and the library's own dtype.
Allocate = Callable[[Extents, Extents, Any], Any]


class Framework(NamedTuple):
    name: str
    from_dlpack: Callable[[Any], Any] | None = None
    """Wraps a result. Without it a result is a NumPy array, or on a GPU a bare DLPack object."""
    current_stream: Callable[[int], tuple[int, object]] | None = None
    """A GPU's current stream, and its owner. Without it work runs on CUDA's default stream."""
    allocator: Callable[[int], Allocate] | None = None
    """What makes a result on a GPU, so that the library's stream rules hold."""
    dtype: Callable[[str], Any] = np.dtype
    address: Callable[[Any], int] | None = None
    """Where such a result lies."""
    move_axis: Callable[[Any, int, int], Any] | None = None
    """Views such a result with one axis moved."""
    out_of_memory: type[Exception] = MemoryError
    free_cache: Callable[[], None] | None = None
    note_write: Callable[[Any], None] | None = None
    """Is told of an array that a call is about to overwrite."""
    why_not_64_bits: Callable[[], str | None] | None = None
    """Why the library would narrow a 64-bit result just now, if it would."""


def _torch(torch: Any) -> Framework:
    def current_stream(gpu: int) -> tuple[int, object]:
        stream = torch.cuda.current_stream(gpu)
        return stream.cuda_stream, stream

    def allocator(gpu: int) -> Allocate:
        def empty(shape: Extents, _strides: Extents, dtype: Any) -> Any:
            return torch.empty(*shape, dtype=dtype, device=gpu)

        # torch.compile's code allocates on the current GPU in half the time, by a call that is not public.
        try:
            quick_empty: Allocate = torch._C._dynamo.guards._empty_strided_cuda
            current_gpu = torch._C._cuda_getDevice
        except AttributeError:
            return empty
        if torch.cuda.device_count() == 1:
            return quick_empty
        return lambda *layout: (quick_empty if current_gpu() == gpu else empty)(*layout)

    increment_version = torch.autograd.graph.increment_version

    def note_write(tensor: Any) -> None:
        # A backward pass that needs the old values then raises, as after any in-place operation.
        if not tensor.is_inference():
            increment_version(tensor)

    return Framework(
        "torch",
        from_dlpack=torch.from_dlpack,
        current_stream=current_stream,
        allocator=allocator,
        dtype=partial(getattr, torch),
        address=torch.Tensor.data_ptr,
        move_axis=torch.movedim,
        out_of_memory=torch.cuda.OutOfMemoryError,
        free_cache=torch.cuda.empty_cache,
        note_write=note_write,
    )


def _cupy(cupy: Any) -> Framework:
    def current_stream(gpu: int) -> tuple[int, object]:
        stream = cupy.cuda.get_current_stream(gpu)
        return stream.ptr, stream

    def allocator(gpu: int) -> Allocate:
        def empty(shape: Extents, _strides: Extents, dtype: Any) -> Any:
            if cupy.cuda.runtime.getDevice() == gpu:
                return cupy.ndarray(shape, dtype)
            with cupy.cuda.Device(gpu):
                return cupy.ndarray(shape, dtype)

        return empty

    return Framework(
        "cupy",
        current_stream=current_stream,
        allocator=allocator,
        address=attrgetter("data.ptr"),
        move_axis=cupy.moveaxis,
        free_cache=cupy.get_default_memory_pool().free_all_blocks,
    )


def _jax(jax: Any) -> Framework:
    def why_not_64_bits() -> str | None:
        if jax.dtypes.canonicalize_dtype(np.int64) == np.int64:
            return None
        return "JAX would cut it to 32 bits; call jax.config.update('jax_enable_x64', True) first"

    return Framework("jax", jax.numpy.from_dlpack, why_not_64_bits=why_not_64_bits)


def of(array_type: type) -> Framework | str:
    """The library of an array type. For any other type, what the caller should give instead."""
    if issubclass(array_type, np.ndarray):
        return Framework("numpy")
    packages = {base.__module__.partition(".")[0] for base in array_type.__mro__}
    if any(base.__name__ == "Tracer" for base in array_type.__mro__) and "jax" in packages:
        return "an array with values; under jax.jit or jax.vmap, go through jax.pure_callback"
    if not hasattr(array_type, "__dlpack__"):
        return "a NumPy, PyTorch, CuPy or JAX array; numpy.asarray() converts a list or a PIL image"
    for name, describe in (("torch", _torch), ("cupy", _cupy), ("jax", _jax)):
        if name in packages:
            return describe(sys.modules[name])
    return Framework("other")


def _namespace(array: Any) -> Any:
    """The module of an array's NumPy-like functions, or None."""
    packages = {base.__module__.partition(".")[0] for base in type(array).__mro__}
    modules = {"numpy": "numpy", "torch": "torch", "cupy": "cupy", "jax": "jax.numpy"}
    return next((sys.modules[name] for package, name in modules.items() if package in packages), None)


def cast(array: Any, dtype: str) -> Any:
    """A copy with another dtype. An array of an unknown library stays as it is."""
    if hasattr(array, "astype"):
        return array.astype(dtype)
    library = _namespace(array)
    return array if library is None else array.to(getattr(library, dtype))


def column_beside(table: Any, value: float) -> Any:
    """`value` for each row of a table, with its library, device and dtype."""
    library = _namespace(table)
    if library is None or table.ndim != 2 or table.shape[1] == 0:
        return np.asarray(value)  # The call that gets both says what is wrong.
    return library.full_like(table[:, 0], value)
