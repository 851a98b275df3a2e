"""A refusal names what was given and what is accepted."""

import contextlib
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import assert_same_maps, need, pair, problem, raises, run_python

import vergence as vg

LEFT, RIGHT = pair()


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int32", "bool", "complex64"])
def test_a_wrong_dtype(library, dtype):
    with pytest.raises(
        TypeError, match=rf"stereo: right has dtype (torch\.)?{dtype}, but must have uint8 or uint16"
    ):
        vg.stereo(library.array(LEFT), library.array(RIGHT.astype(dtype)))


@pytest.mark.parametrize("dtype", ["object", "<U2", "datetime64[s]", "float128", "u1,u1", "S1", ">i2"])
def test_numpys_other_dtypes(dtype):
    with raises(TypeError, f"left has dtype {np.dtype(dtype)}, but must have uint8 or uint16"):
        vg.stereo(np.zeros((4, 4), dtype), RIGHT)


@pytest.mark.parametrize("shape", [(), (7,), (3, 40, 64), (40, 64, 5), (1, 40, 64, 3)])
def test_a_wrong_shape(library, shape):
    with raises(
        ValueError, f"left has shape {shape}, but must be (H, W), or (H, W, C) with C up to 4"
    ) as caught:
        vg.stereo(library.array(np.zeros(shape, np.uint8)), library.array(RIGHT))
    assert ("channels come first" in str(caught.value)) == (shape == (3, 40, 64))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((40, 60), "of (40, 60), but must have (40, 64), as left has"),
        ((0, 64), "(0, 64)"),
        ((40, 64, 0), "channel"),
    ],
)
def test_sizes_that_are_no_pair(library, shape, message):
    with raises(ValueError, message):
        vg.stereo(library.array(LEFT), library.array(np.zeros(shape, np.uint8)))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"left": [[1]]}, TypeError, "left is of type list, but must be a NumPy, PyTorch, CuPy or JAX array"),
        ({"right": "right.png"}, TypeError, "right is of type str"),
        ({"left": None}, TypeError, "left is None"),
        ({"max_disparity": 16.0}, TypeError, "max_disparity is of type float, but must be an integer"),
        ({"max_disparity": 2**70}, ValueError, f"max_disparity is {2**70}, but must be from -2147483648"),
        ({"max_disparity": 0}, ValueError, "max_disparity is 0, and must exceed min_disparity, 0"),
        ({"min_disparity": None}, TypeError, "min_disparity is None, but must be an integer"),
        ({"preset": "best"}, ValueError, "preset is 'best', but must be 'accurate' or 'fast'"),
        ({"preset": 1}, TypeError, "preset is of type int, but must be a string"),
        ({"device": "gpu"}, ValueError, 'stereo: the device is "gpu", but must be cpu, cuda or cuda:N'),
        ({"device": "cuda:99"}, vg.DeviceError, "cannot use cuda:99: "),
    ],
)
def test_a_wrong_argument(arguments, error, message):
    with raises(error, message):
        vg.stereo(**{"left": LEFT, "right": RIGHT, **arguments})


def test_mixed_devices(gpu_library):
    on_gpu = gpu_library.array(LEFT)
    with raises(ValueError, "stereo: right is on cpu, but must be on cuda:0, as left is"):
        vg.stereo(on_gpu, RIGHT)
    with raises(ValueError, "stereo: right is on cuda:0, but must be on cpu, as left is"):
        vg.stereo(RIGHT, on_gpu, device="cuda")
    with raises(ValueError, "device is cpu, but left is on cuda:0"):
        vg.stereo(on_gpu, on_gpu, device="cpu")
    for name in ["cuda", "cuda:0"]:
        assert gpu_library.owns(vg.stereo(on_gpu, on_gpu, 8, device=name).disparity)


def test_a_tensor_that_requires_gradients(device):
    torch = need("torch")
    costs, right, down = (torch.from_numpy(array).to(device) for array in problem())
    with raises(ValueError, "solve_mrf: down requires gradients") as caught:
        vg.solve_mrf(costs, right, torch.nn.Parameter(down))
    assert ".detach()" in str(caught.value)
    with raises(ValueError, ".detach()"):
        vg.stereo(right.requires_grad_(), down)
    assert vg.solve_mrf(costs, right.detach(), down, device=torch.device(device)).energy > 0


def test_tensors_whose_memory_is_not_their_values():
    torch = need("torch")
    values = torch.ones(4, 4)
    with raises(ValueError, ".resolve_neg()"):
        vg.disparity_preview(torch.complex(values, values).conj().imag)
    for tensor in [values.to_sparse(), values.to("meta")]:
        with pytest.raises((TypeError, ValueError), match=r"disparity_preview: disparity .*CUDA device"):
            vg.disparity_preview(tensor)


def test_a_traced_jax_array():
    jax = need("jax")
    with pytest.raises(TypeError, match=r"stereo: left .*jax\.pure_callback"):
        jax.jit(lambda image: vg.stereo(image, image).disparity)(LEFT)


def test_a_job_too_large_for_memory(device):
    huge = np.broadcast_to(np.uint8(0), (65000, 65000))
    with pytest.raises(MemoryError, match=r"65000x65000 pair with 2048 disparities needs .* but only"):
        vg.stereo(huge, huge, 2048, device=device)
    assert_same_maps(vg.stereo(LEFT, RIGHT, 8, device=device), vg.stereo(LEFT, RIGHT, 8))


def test_no_gpu_is_an_error_with_the_reason():
    message = run_python("""
        import os
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        import support, vergence as vg
        assert vg.list_gpus() == []
        try:
            vg.stereo(*support.pair(), device="cuda")
        except vg.DeviceError as error:
            print(error)
    """)
    assert re.search("cannot use cuda:0: .*(driver|visible|no CUDA support)", message)


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (-2, ValueError), ("2", TypeError)])
def test_a_wrong_thread_count_changes_nothing(count, error):
    vg.set_num_threads(3)
    with raises(error, "set_num_threads: n is"):
        vg.set_num_threads(count)
    assert vg.get_num_threads() == 3


ANY_ARRAY = arrays.arrays(
    st.sampled_from([np.uint8, np.float32]) | arrays.scalar_dtypes(),
    arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5),
)
ANY_OPTION = st.none() | st.integers() | st.floats() | st.text(max_size=3) | ANY_ARRAY


@given(ANY_ARRAY, ANY_OPTION, ANY_OPTION)
def test_any_input_gives_a_result_or_a_plain_error(image, first, second):
    with contextlib.suppress(TypeError, ValueError):
        assert vg.stereo(image, image, first, second).disparity.shape == image.shape[:2]
    weights = np.ones(image.shape[:2], np.float32)
    with contextlib.suppress(TypeError, ValueError):
        assert vg.solve_mrf(image, weights, weights, truncate=first).labels.shape == weights.shape
