"""What differs between the array libraries. None is imported here: its array shows that it is loaded."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Framework(NamedTuple):
    name: str
    from_dlpack: Callable[[Any], Any] | None = None
    """Wraps a result. Without it a result is a NumPy array, or on a GPU a bare DLPack object."""
    current_stream: Callable[[int], tuple[int, object]] | None = None
    """A GPU's current stream, and its owner. Without it work runs on CUDA's default stream."""
    empty: Callable[[tuple[int, ...], str, int], Any] | None = None
    """Allocates a result on a GPU, so that the library's own rules for streams and graphs hold for it."""
    free_cache: Callable[[], None] | None = None


def _torch(torch: Any) -> Framework:
    dtypes = {name: value for name, value in vars(torch).items() if isinstance(value, torch.dtype)}

    def current_stream(gpu: int) -> tuple[int, object]:
        stream = torch.cuda.current_stream(gpu)
        return stream.cuda_stream, stream

    def empty(shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
        return torch.empty(*shape, dtype=dtypes[dtype], device=gpu)

    return Framework("torch", torch.from_dlpack, current_stream, empty, torch.cuda.empty_cache)


def _cupy(cupy: Any) -> Framework:
    def current_stream(gpu: int) -> tuple[int, object]:
        stream = cupy.cuda.get_current_stream(gpu)
        return stream.ptr, stream

    def empty(shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
        with cupy.cuda.Device(gpu):
            return cupy.empty(shape, dtype)

    return Framework("cupy", None, current_stream, empty, cupy.get_default_memory_pool().free_all_blocks)


def _jax(jax: Any) -> Framework:
    return Framework("jax", jax.numpy.from_dlpack)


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
