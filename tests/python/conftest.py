import os

import hypothesis
import pytest
from support import GPU_LIBRARIES, HOST_LIBRARIES, need, need_gpu, open_library

import vergence as vg

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", params=HOST_LIBRARIES + GPU_LIBRARIES)
def library(request):
    return open_library(request.param)


@pytest.fixture(scope="session", params=HOST_LIBRARIES)
def host_library(request):
    return open_library(request.param)


@pytest.fixture(scope="session", params=GPU_LIBRARIES)
def gpu_library(request):
    return open_library(request.param)


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        need_gpu()
    return request.param


@pytest.fixture
def torch():
    need_gpu()
    return need("torch")


@pytest.fixture(autouse=True)
def _clean_slate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    vg.set_num_threads(None)
