"""Array libraries under one face, generated inputs, and child interpreters."""

import importlib
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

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
