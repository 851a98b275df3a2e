"""Photographs to depth, on the caller's arrays."""

from vergence._native import simd_target, version

__all__ = ["simd_target"]
__version__: str = version()
