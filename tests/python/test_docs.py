"""The examples in the docstrings and in the manual run."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from scenes import wall, write_workspace
from support import need, need_gpu, noise, pair

import vergence as vg

ROOT = Path(__file__).resolve().parents[2]
PUBLIC = {name: getattr(vg, name) for name in vg.__all__}
BLOCKS = [
    pytest.param(block, id=f"{page.name}-{number}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, block in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]


def write_workspaces_for(example):
    for folder in set(re.findall(r'vg\.dense\("(.*?)"', example)):
        write_workspace(folder, wall())


@pytest.mark.parametrize("name", ["vergence", *PUBLIC])
def test_docstring(name):
    documented = PUBLIC.get(name, vg)
    write_workspaces_for(inspect.getdoc(documented))
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(documented), {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert failed == 0
    assert attempted > 0 or inspect.isclass(documented)


def is_a_result(value):
    results = vg.StereoResult | vg.MrfResult | vg.MvsResult | vg.DenseResult | vg.Keypoints
    return isinstance(value, results) or hasattr(value, "__dlpack__")


@pytest.mark.parametrize("block", BLOCKS)
def test_manual(block):
    if "cuda" in block:
        need_gpu()
    for module in re.findall(r"^import (torch|cupy|jax)", block, re.MULTILINE):
        need(module)
    for name, image in zip(["left.png", "right.png"], pair(96, 256, 3), strict=True):
        vg.write_image(name, image)
    vg.write_image("photo.jpg", noise((480, 640, 3)))
    vg.write_image("thermal.tif", 7000 + (noise((512, 640), np.uint16) >> 6))
    write_workspaces_for(block)
    names = {}
    exec(block, names)
    assert any(map(is_a_result, names.values()))


def test_the_readme_has_an_example():
    assert any(block.id.startswith("README") for block in BLOCKS)
