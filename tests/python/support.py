"""Array libraries under one face, generated inputs, and child interpreters."""

import contextlib
import importlib
import os
import re
import subprocess
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

import vergence as vg

HOST_LIBRARIES = ["numpy", "torch-cpu", "jax-cpu"]
GPU_LIBRARIES = ["torch-cuda", "cupy-cuda", "jax-cuda"]


def need_gpu():
    if not vg.list_gpus():
        (pytest.fail if os.environ.get("VERGENCE_REQUIRE_GPU") == "1" else pytest.skip)("there is no GPU")


def need(module):
    if module in os.environ.get("VERGENCE_REQUIRE_MODULES", "").split(","):
        return importlib.import_module(module)
    return pytest.importorskip(module)


@dataclass
class Library:
    name: str
    array: Callable
    numpy: Callable

    @property
    def on_gpu(self):
        return self.name.endswith("cuda")

    def owns(self, array):
        sample = self.array(np.zeros(1, np.uint8))
        return type(array) is type(sample) and array.__dlpack_device__() == sample.__dlpack_device__()

    @contextlib.contextmanager
    def with_64_bits(self):
        """JAX has such types only on request."""
        allow = need("jax").config.update if self.name.startswith("jax") else lambda *_: None
        allow("jax_enable_x64", True)
        try:
            yield
        finally:
            allow("jax_enable_x64", False)


def open_library(name):
    module_name, _, device = name.partition("-")
    if device == "cuda":
        need_gpu()
    module = need(module_name)
    if module_name == "torch":
        return Library(name, lambda a: module.from_numpy(a.copy()).to(device), lambda a: a.cpu().numpy())
    if module_name == "cupy":
        return Library(name, module.array, module.asnumpy)
    if module_name == "jax":
        return Library(name, lambda a: module.device_put(a, module.devices(device)[0]), np.asarray)
    return Library(name, np.array, np.asarray)


def pair(height=40, width=64, channels=None, disparity=5, dtype=np.uint8, seed=0):
    """Two views of a noisy wall."""
    shape = (height, width + disparity) + ((channels,) if channels else ())
    wall = np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype=dtype, endpoint=True)
    return wall[:, :width].copy(), wall[:, disparity:].copy()


def problem(height=9, width=11, labels=5, seed=0):
    random = np.random.default_rng(seed)
    return [
        10 * random.random(shape, np.float32) for shape in [(height, width, labels)] + 2 * [(height, width)]
    ]


def noise(shape, dtype=np.uint8, seed=0):
    """Any values of an integer type, or floats from 0 to 1."""
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return random.random(shape, dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype=dtype, endpoint=True)


@st.composite
def memory_orders(draw, rank=3, *, writable=False):
    """A function that gives an array's values with other strides, alignment and byte order."""
    steps = draw(st.lists(st.sampled_from([1, 2, -1, -3]), min_size=rank, max_size=rank))
    order = draw(st.permutations(range(rank)))
    offset = draw(st.integers(0, 3))
    swapped, read_only = (not writable and draw(st.booleans()) for _ in range(2))

    def lay_out(values):
        dtype = values.dtype.newbyteorder() if swapped else values.dtype
        shape = [values.shape[axis] * abs(steps[axis]) for axis in order]
        memory = np.zeros(offset + int(np.prod(shape)) * dtype.itemsize, np.uint8)[offset:]
        view = memory.view(dtype).reshape(shape).transpose(np.argsort(order))
        view = view[tuple(slice(None, None, step) for step in steps)]
        view[...] = values
        view.flags.writeable = not read_only
        return view

    return lay_out


def raises(error, text):
    return pytest.raises(error, match=re.escape(text))


def assert_same(actual, expected):
    """Unlike NumPy's check, this neither broadcasts nor converts."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(actual, expected)


def assert_same_maps(result, expected, to_numpy=np.asarray):
    np.testing.assert_array_equal(to_numpy(result.disparity), expected.disparity)
    np.testing.assert_array_equal(to_numpy(result.confidence), expected.confidence)


def run_python(program, *, timeout=120):
    """Runs a program in a new interpreter, which must exit with 0, and returns what it printed."""
    folders = [Path(__file__).parent, Path(vg.__file__).parent.parent]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))}
    command = [sys.executable, "-X", "faulthandler", "-c", textwrap.dedent(program)]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.strip()
