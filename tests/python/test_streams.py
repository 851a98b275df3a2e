"""GPU work is ordered with the caller's stream, and memory lasts as long as queued work needs it."""

import gc
import time
import weakref

import numpy as np
import pytest
from support import assert_same, assert_same_maps, need, need_gpu, open_library, pair, problem, run_python

import vergence as vg

LEFT, RIGHT = pair(240, 320)
HALF_A_SECOND = 10**9  # Clock cycles.


@pytest.fixture
def cupy():
    need_gpu()
    return need("cupy")


@pytest.fixture(scope="module")
def expected():
    return vg.stereo(LEFT, RIGHT, 32)


def on_gpu(torch, *arrays):
    tensors = [torch.from_numpy(array).cuda() for array in arrays]
    torch.cuda.synchronize()
    return tensors


def test_torch_inputs_filled_on_a_busy_side_stream_and_freed_at_once(torch, expected):
    sources = on_gpu(torch, LEFT, RIGHT)
    side = torch.cuda.Stream()
    for cycles in [0, HALF_A_SECOND]:  # The first round loads kernels and fills pools, which may wait.
        # These belong to the default stream, so PyTorch would reuse them there as soon as they are freed.
        inputs = [torch.zeros_like(source) for source in sources]
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(cycles)
            for tensor, source in zip(inputs, sources, strict=True):
                tensor.copy_(source)
            torch.cuda._sleep(cycles)
            result = vg.stereo(*inputs, 32)
            addresses = {tensor.data_ptr() for tensor in inputs}
            del inputs, tensor
            read = torch.stack([result.disparity, result.confidence])
            del result
        later = [torch.zeros_like(sources[0]) for _ in range(4)]
    assert not side.query(), "the call waited"
    assert addresses.isdisjoint(tensor.data_ptr() for tensor in later)
    with torch.cuda.stream(side):
        np.testing.assert_array_equal(read.cpu(), [expected.disparity, expected.confidence])


def test_cupy_inputs_filled_on_a_busy_side_stream_and_freed_at_once(cupy, expected):
    spin = cupy.RawKernel(
        'extern "C" __global__ void spin(long long n) { auto t = clock64(); while (clock64() - t < n); }',
        "spin",
    )
    sources = [cupy.array(LEFT), cupy.array(RIGHT)]
    side = cupy.cuda.Stream(non_blocking=True)
    for cycles in [0, HALF_A_SECOND]:
        inputs = [cupy.zeros_like(source) for source in sources]
        cupy.cuda.Device().synchronize()
        with side:
            spin((1,), (1,), (np.int64(cycles),))
            for array, source in zip(inputs, sources, strict=True):
                array[...] = source
            result = vg.stereo(*inputs, 32)
            addresses = {array.data.ptr for array in inputs}
            del inputs, array
            read = cupy.stack([result.disparity, result.confidence])
            del result
        later = [cupy.zeros_like(sources[0]) for _ in range(4)]
    assert not side.done, "the call waited"
    assert addresses.isdisjoint(array.data.ptr for array in later)
    with side:
        np.testing.assert_array_equal(read.get(), [expected.disparity, expected.confidence])


def slow_identity(jax):
    """A function that returns its argument after a long while."""

    def delayed(array, matrix):
        busy = jax.lax.fori_loop(0, 20, lambda _, m: jax.numpy.tanh(m @ m), matrix, unroll=True)
        return jax.numpy.where(busy[0, 0] < 2, array, 0).astype(array.dtype)

    compiled, matrix = jax.jit(delayed), jax.numpy.ones((8192, 8192))
    return lambda array: compiled(array, matrix)


def test_jax_inputs_that_are_not_ready_and_deleted_at_once(expected):
    library = open_library("jax-cuda")
    delay = slow_identity(need("jax"))
    for _ in range(3):
        inputs = [delay(library.array(image)) for image in (LEFT, RIGHT)]
        result = vg.stereo(*inputs, 32)
        for array in inputs:
            array.delete()
        later = [library.array(np.zeros_like(LEFT)) for _ in range(4)]
        assert_same_maps(result, expected)
        del later


def test_a_dropped_jax_result_lasts_until_jax_has_read_it(expected):
    library = open_library("jax-cuda")
    delay = slow_identity(need("jax"))
    left, right = library.array(LEFT), library.array(RIGHT)
    for _ in range(3):
        read = delay(vg.stereo(left, right, 32).disparity)
        for _ in range(5):
            gc.collect()
            vg.stereo(right, left, 32)
        np.testing.assert_array_equal(read, expected.disparity)


def test_an_array_of_another_library_is_awaited(torch, cupy, expected):
    left, source = cupy.array(LEFT), on_gpu(torch, RIGHT)[0]
    vg.stereo(left, source, 32)
    right = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(HALF_A_SECOND)
        right.copy_(source)
        result = vg.stereo(left, right, 32)
    assert_same_maps(result, expected, cupy.asnumpy)


def test_record_stream_protects_a_result(torch, expected):
    left, right = on_gpu(torch, LEFT, RIGHT)
    side = torch.cuda.Stream()
    disparity = vg.stereo(left, right, 32).disparity
    read = torch.zeros_like(disparity)
    side.wait_stream(torch.cuda.current_stream())
    disparity.record_stream(side)
    with torch.cuda.stream(side):
        torch.cuda._sleep(HALF_A_SECOND)
        read.copy_(disparity)
    del disparity
    for _ in range(3):
        vg.stereo(right, left, 32)
    side.synchronize()
    np.testing.assert_array_equal(read.cpu(), expected.disparity)


@pytest.mark.parametrize(
    "change", ["del torch._C._dynamo.guards._empty_strided_cuda", "torch.cuda.device_count = lambda: 2"]
)
def test_pytorchs_other_ways_to_allocate(torch, change):
    outcome = run_python(f"""
        import torch, support, vergence as vg
        images = [torch.from_numpy(image).cuda() for image in support.pair()]
        {change}
        result = vg.stereo(*images, 8)
        support.assert_same_maps(result, vg.stereo(*support.pair(), 8), torch.Tensor.cpu)
        print(result.disparity.device)
    """)
    assert outcome == "cuda:0"


def test_inputs_are_released_without_another_call(torch):
    for pause in [0, 2.5]:  # The second time, the thread that releases them has retired.
        time.sleep(pause)
        left, right = on_gpu(torch, LEFT, RIGHT)
        alive = weakref.ref(left)
        vg.stereo(left, right, 32)
        del left
        deadline = time.monotonic() + 20
        while alive() is not None and time.monotonic() < deadline:
            time.sleep(0.01)
        assert alive() is None


def test_a_solution_waits_only_when_it_is_read(torch):
    arrays = on_gpu(torch, *problem())
    expected = vg.solve_mrf(*problem(), iterations=5)
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        assert vg.solve_mrf(*arrays, iterations=5).energy == expected.energy
        torch.cuda._sleep(HALF_A_SECOND)
        result = vg.solve_mrf(*arrays, iterations=5)
        assert "<on the GPU>" in repr(result)
        assert result.queued_labels.is_cuda
    assert not side.query()
    np.testing.assert_array_equal(result.labels.cpu(), expected.labels)


def test_calls_in_a_cuda_graph(torch, expected):
    left, right = on_gpu(torch, RIGHT, LEFT)
    costs, *weights = on_gpu(torch, *problem())
    vg.stereo(left, right, 32)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = vg.stereo(left + 0, right + 0, 32)
        solution = vg.solve_mrf(costs, *weights, iterations=5)
        labels = solution.queued_labels + 0
        with pytest.raises(ValueError, match="cannot capture"):
            solution.labels  # noqa: B018
    left.copy_(torch.from_numpy(LEFT))
    right.copy_(torch.from_numpy(RIGHT))
    for seed in [1, 2]:
        arrays = problem(seed=seed)[0], *problem()[1:]
        costs.copy_(torch.from_numpy(arrays[0]))
        vg.stereo(right, left, 32)
        vg.empty_cache()
        graph.replay()
        torch.cuda.synchronize()
        assert_same_maps(result, expected, lambda tensor: tensor.cpu())
        np.testing.assert_array_equal(labels.cpu(), vg.solve_mrf(*arrays, iterations=5).labels)
        assert solution.energy == vg.solve_mrf(*arrays, iterations=5).energy


def image_pipeline(image):
    turned = vg.rotate90(vg.transpose(vg.flip(image, "vertical")), -1)
    return vg.integral(vg.clahe(vg.flip(turned, out=turned)))


def test_image_operations_queue_on_a_busy_side_stream(torch):
    (source,) = on_gpu(torch, LEFT)
    side = torch.cuda.Stream()
    for cycles in [0, HALF_A_SECOND]:
        image = torch.zeros_like(source)
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(cycles)
            read = image_pipeline(image.copy_(source)) + 0
            del image
    assert not side.query(), "a call waited"
    side.synchronize()
    assert_same(read.cpu().numpy(), image_pipeline(LEFT))


def test_image_operations_in_a_cuda_graph(torch):
    image, other = on_gpu(torch, LEFT, RIGHT)
    tables = vg.clahe_tables(image)
    image_pipeline(vg.apply_clahe(tables, image))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = image_pipeline(vg.apply_clahe(tables, image))
        with pytest.raises(ValueError, match="cannot capture"):
            vg.clahe_tables(image)
    for frame in [RIGHT, LEFT // 2]:
        image.copy_(torch.from_numpy(frame))
        image_pipeline(other)
        vg.empty_cache()
        graph.replay()
        assert_same(result.cpu().numpy(), image_pipeline(vg.apply_clahe(vg.clahe_tables(LEFT), frame)))


def test_tables_made_on_one_stream_last_until_another_has_read_them(torch):
    image, other = on_gpu(torch, LEFT, RIGHT // 2)
    side = torch.cuda.Stream()
    for cycles in [0, HALF_A_SECOND]:
        torch.cuda.synchronize()
        torch.cuda._sleep(cycles)
        tables = vg.clahe_tables(image)
        with torch.cuda.stream(side):
            at_once = vg.apply_clahe(tables, image)
            torch.cuda._sleep(cycles)
            late = vg.apply_clahe(tables, image)
        alive = weakref.ref(tables)
        del tables
        assert cycles == 0 or alive() is not None
        vg.clahe_tables(other)  # It would take their memory.
    side.synchronize()
    for result in [at_once, late]:
        assert_same(result.cpu().numpy(), vg.clahe(LEFT))


def test_a_counter_takes_patches_from_several_streams(torch):
    (image,) = on_gpu(torch, LEFT)
    counter = vg.ClaheCounter(image.shape, image.dtype)
    for y in range(0, 240, 80):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(HALF_A_SECOND // 10)
            counter.add(image[y : y + 80] + 0, (0, y))
    assert_same(vg.apply_clahe(counter.tables(), image).cpu().numpy(), vg.clahe(LEFT))


def test_a_stream_for_each_frame_does_not_pile_up_memory(cupy, expected):
    left, right = cupy.array(LEFT), cupy.array(RIGHT)
    reserved = []
    for _ in range(60):
        with cupy.cuda.Stream():
            assert_same_maps(vg.stereo(left, right, 32), expected, cupy.asnumpy)
        reserved.append(vg.memory_usage("cuda").reserved)
    assert max(reserved[40:]) <= max(reserved[:20])


def test_emptying_the_cache_after_a_stream_is_dropped(cupy, monkeypatch):
    monkeypatch.setenv("MALLOC_PERTURB_", "165")  # So that a destroyed stream cannot pass for a live one.
    outcome = run_python("""
        import cupy, support, vergence as vg
        for _ in range(10):
            with cupy.cuda.Stream():
                vg.stereo(*map(cupy.array, support.pair()), 8).disparity.get()
            cupy.cuda.Device().synchronize()
            vg.empty_cache()
        print(vg.memory_usage("cuda").reserved)
    """)
    assert outcome == "0"


def test_cupys_per_thread_stream(cupy, expected):
    with cupy.cuda.Stream.ptds:
        assert_same_maps(vg.stereo(cupy.array(LEFT), cupy.array(RIGHT), 32), expected, cupy.asnumpy)


def test_pytorchs_cache_gives_way(torch):
    left, right = on_gpu(torch, *pair(2000, 3000))
    vg.empty_cache()
    out = tuple(torch.empty(2, 2000, 3000, device="cuda"))
    torch.empty(torch.cuda.mem_get_info()[0] - 2**28, dtype=torch.uint8, device="cuda")
    assert torch.cuda.mem_get_info()[0] < 2**29
    assert vg.stereo(left, right, 256, out=out).disparity.median().item() == pytest.approx(5, abs=0.1)


def test_our_cache_gives_way_to_a_result(torch):
    large = on_gpu(torch, *pair(2000, 3000))
    vg.stereo(*large, 256)
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    disparity = torch.zeros(1, 1, device="cuda").expand(5000, 8000)
    ballast = torch.empty(torch.cuda.mem_get_info()[0] - 2**25, dtype=torch.uint8, device="cuda")
    assert vg.disparity_preview(disparity).shape == (5000, 8000, 3)
    with pytest.raises(MemoryError, match="a result does not fit on cuda:0"):
        vg.disparity_preview(disparity[:1, :1].expand(60000, 60000))
    del ballast
    torch.cuda.empty_cache()


def test_a_wait_ends_while_another_thread_keeps_the_stream_busy(torch):
    outcome = run_python(
        """
        import collections, threading, torch, support, vergence as vg
        arrays = [torch.from_numpy(array).cuda() for array in support.problem()]
        energy = vg.solve_mrf(*arrays, iterations=2).energy
        fed, done = threading.Event(), threading.Event()
        def feed():
            ends = collections.deque()
            while not done.is_set():
                torch.cuda._sleep(10**8)
                ends.append(torch.cuda.current_stream().record_event())
                if len(ends) > 4:
                    fed.set()
                    ends.popleft().synchronize()
        threading.Thread(target=feed).start()
        fed.wait()
        print(vg.solve_mrf(*arrays, iterations=2).energy == energy)
        done.set()
    """,
        timeout=60,
    )
    assert outcome == "True"


def test_ctrl_c_stops_a_wait_for_the_gpu(torch):
    outcome = run_python("""
        import os, signal, threading, torch, support, vergence as vg
        signal.signal(signal.SIGINT, signal.default_int_handler)
        arrays = [torch.from_numpy(array).cuda() for array in support.problem()]
        vg.solve_mrf(*arrays, iterations=2).energy
        torch.cuda._sleep(10**10)
        result = vg.solve_mrf(*arrays, iterations=2)
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            result.energy
        except KeyboardInterrupt:
            print("busy" if not torch.cuda.current_stream().query() else "idle")
    """)
    assert outcome == "busy"
