import numpy as np
import pytest
from support import assert_same_maps, need, open_library, pair

import vergence as vg

LEFT, RIGHT = pair()


def blank(shape=LEFT.shape, dtype=np.float32):
    return np.full(shape, 77, dtype)


@pytest.mark.parametrize("layout", [np.s_[:, 1:41, :64], np.s_[:, 1:41, 3:67], np.s_[:, :40, ::2]])
@pytest.mark.parametrize("width", [64, 128])
def test_out_is_filled_and_nothing_around_it(library, layout, width):
    images = library.array(LEFT), library.array(RIGHT)
    expected = blank((2, 42, width))
    memory = library.array(expected)
    out = memory[layout][0], memory[layout][1]
    if library.name.startswith("jax") or out[0].shape != LEFT.shape:
        with pytest.raises(ValueError, match=r"out\[0\] (is read-only|has shape)"):
            vg.stereo(*images, 8, out=out)
        return
    result = vg.stereo(*images, 8, out=out)
    assert result.disparity is out[0]
    assert result.confidence is out[1]
    plain = vg.stereo(LEFT, RIGHT, 8)
    expected[layout] = plain.disparity, plain.confidence
    np.testing.assert_array_equal(library.numpy(memory), expected)


def test_each_output_may_have_its_own_layout(device):
    for out in [(blank()[::-1], blank()), (blank(), blank((64, 40)).T)]:
        assert_same_maps(vg.stereo(LEFT, RIGHT, 8, device=device, out=out), vg.stereo(LEFT, RIGHT, 8))


def test_out_may_overwrite_an_input():
    disparity = blank()
    left = disparity.view(np.uint8)[:, :64]
    left[...] = LEFT
    assert_same_maps(vg.stereo(left, RIGHT, 8, out=(disparity, blank())), vg.stereo(LEFT, RIGHT, 8))


SHARED = blank()


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (blank(), TypeError, r"out is of type ndarray, but must be a pair of arrays"),
        ((blank(),), ValueError, r"out has length 1, but must be a pair"),
        ((blank(), None), TypeError, r"out\[1\] is None, but must be a NumPy"),
        ((blank(dtype=np.float64), blank()), TypeError, r"out\[0\] has dtype float64, but must have float32"),
        ((blank(), blank((64, 40))), ValueError, r"out\[1\] has shape \(64, 40\), but must be \(40, 64\)"),
        (
            (blank((40, 64, 1)), blank()),
            ValueError,
            r"out\[0\] has shape \(40, 64, 1\), but must be \(H, W\)",
        ),
        ((np.broadcast_to(blank(), (40, 64)), blank()), ValueError, r"out\[0\] is read-only"),
        ((blank(dtype=">f4"), blank()), ValueError, r"byte-swapped, but must be a writable, native array"),
        ((SHARED, SHARED[::-1]), ValueError, r"out\[1\] shares memory"),
        ((np.lib.stride_tricks.as_strided(blank(), strides=(0, 4)), blank()), ValueError, r"shares memory"),
    ],
)
def test_a_wrong_out_is_refused_untouched(out, error, message):
    with pytest.raises(error, match=message):
        vg.stereo(LEFT, RIGHT, 8, out=out)
    assert (out[0] == 77).all()


def test_out_must_be_on_the_inputs_device():
    library = open_library("torch-cuda")
    with pytest.raises(ValueError, match=r"out\[0\] is on cpu, but must be on cuda:0, as left is"):
        vg.stereo(library.array(LEFT), library.array(RIGHT), 8, out=(blank(), blank()))


def test_out_on_a_gpu_must_be_of_the_inputs_library():
    cupy, torch = open_library("cupy-cuda"), open_library("torch-cuda")
    with pytest.raises(TypeError, match=r"out\[1\] is of type .*Tensor, but must be .* same library"):
        vg.stereo(cupy.array(LEFT), cupy.array(RIGHT), 8, out=(cupy.array(blank()), torch.array(blank())))


def test_autograd_notices_that_out_was_overwritten():
    torch = need("torch")
    out = torch.zeros(LEFT.shape), torch.zeros(LEFT.shape)
    loss = (torch.ones(LEFT.shape, requires_grad=True) * out[0]).sum()
    vg.stereo(LEFT, RIGHT, 8, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert vg.stereo(LEFT, RIGHT, 8, out=(out[0] + 0, out[1] + 0)).disparity.is_inference()
