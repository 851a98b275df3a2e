"""Devices, threads and memory."""

from typing import NamedTuple

from vergence import _native


class GpuInfo(NamedTuple):
    """One of `list_gpus`. `device` is such as "cuda:0", and `compute_capability` is 90 for 9.0."""

    device: str
    name: str
    compute_capability: int
    memory_bytes: int


class MemoryUsage(NamedTuple):
    """Bytes, from `memory_usage`. `reserved` is what is in use or kept for the next call."""

    in_use: int
    peak_in_use: int
    reserved: int


class SelfTestResult(NamedTuple):
    """One of `self_test`. `detail` says what was compared, or what went wrong."""

    operation: str
    passed: bool
    detail: str


def list_gpus() -> list[GpuInfo]:
    """The GPUs that can be used. This starts CUDA, after which a forked child cannot use it.

    >>> import vergence as vg
    >>> device = "cuda" if vg.list_gpus() else "cpu"
    """
    return [GpuInfo(*gpu) for gpu in _native.list_gpus()]


def simd_target() -> str:
    """The instruction set that CPU work runs on, such as "AVX2" or "NEON".

    >>> import vergence as vg
    >>> vg.simd_target().isupper()
    True
    """
    return _native.simd_target()


def self_test(device: object = "cpu") -> list[SelfTestResult]:
    """Runs each operation on small generated inputs, and compares the device's bytes with one CPU thread's.

    >>> import vergence as vg
    >>> all(result.passed for result in vg.self_test("cpu"))
    True
    """
    return [SelfTestResult(*result) for result in _native.self_test(device)]


def set_num_threads(n: int | None) -> None:
    """Limits the CPU threads of each later call, from any thread. None allows all that the process may use.

    >>> import vergence as vg
    >>> vg.set_num_threads(1)
    >>> vg.get_num_threads()
    1
    >>> vg.set_num_threads(None)
    """
    _native.set_num_threads(n)


def get_num_threads() -> int:
    """The most CPU threads that a call uses.

    >>> import vergence as vg
    >>> vg.get_num_threads() >= 1
    True
    """
    return _native.get_num_threads()


def memory_usage(device: object = "cpu") -> MemoryUsage:
    """The memory of Vergence's pools on a device, summed over the streams and threads that have one.

    >>> import vergence as vg
    >>> usage = vg.memory_usage("cpu")
    >>> usage.in_use <= usage.reserved
    True
    """
    return MemoryUsage(*_native.memory_usage(device))


def empty_cache() -> None:
    """Gives back the memory that is kept for the next call, on every device.

    >>> import vergence as vg
    >>> vg.empty_cache()
    >>> usage = vg.memory_usage("cpu")
    >>> usage.reserved <= 2 * usage.in_use
    True
    """
    _native.empty_cache()
