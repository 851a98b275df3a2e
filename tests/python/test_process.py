"""Threads, signals, forks, importing and exiting. A hang ends a child at its timeout, and fails the test."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import assert_same_maps, need, need_gpu, pair, run_python

import vergence as vg


def test_calls_from_several_threads(library):
    pairs = [pair(30 + seed, 50 + 3 * seed, seed=seed) for seed in range(24)]
    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(lambda images: vg.stereo(*map(library.array, images), 16), pairs))
    for images, result in zip(pairs, results, strict=True):
        assert_same_maps(result, vg.stereo(*images, 16), library.numpy)


def test_the_thread_limit_holds_and_changes_no_byte():
    threads_started = run_python("""
        import os, support, vergence as vg
        images = support.pair(200, 300)
        before = len(os.listdir("/proc/self/task"))
        vg.set_num_threads(1)
        alone = vg.stereo(*images, 32)
        print(len(os.listdir("/proc/self/task")) - before)
        vg.set_num_threads(4)
        support.assert_same_maps(vg.stereo(*images, 32), alone)
    """)
    assert threads_started == "0"


@pytest.mark.parametrize("threads", [1, None])
def test_ctrl_c_stops_endless_work(device, threads):
    """The thread that sends the signal also shows that the GIL is free."""
    outcome = run_python(f"""
        import os, signal, threading, support, vergence as vg
        signal.signal(signal.SIGINT, signal.default_int_handler)
        vg.set_num_threads({threads})
        arrays = support.problem(100, 100)
        before = vg.solve_mrf(*arrays, iterations=3, device="{device}").energy
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            vg.solve_mrf(*arrays, iterations=2**31 - 1, device="{device}")
        except KeyboardInterrupt:
            print("stopped", vg.solve_mrf(*arrays, iterations=3, device="{device}").energy == before)
    """)
    assert outcome == "stopped True"


def test_a_handler_that_returns_lets_the_work_go_on_and_may_call_us():
    outcome = run_python("""
        import signal, support, vergence as vg
        seen = []
        def handle(*_):
            seen.append(vg.stereo(*support.pair(), 8).max_disparity)
            if len(seen) == 3:
                raise TimeoutError
            signal.setitimer(signal.ITIMER_REAL, 0.05)
        signal.signal(signal.SIGALRM, handle)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        try:
            vg.solve_mrf(*support.problem(100, 100), iterations=2**31 - 1)
        except TimeoutError:
            print(seen)
    """)
    assert outcome == "[8, 8, 8]"


def test_a_handler_may_fork_while_a_file_is_written():
    outcome = run_python("""
        import os, signal, support, vergence as vg
        def handle(*_):
            if (child := os.fork()) == 0:
                os._exit(0)
            print(os.waitpid(child, 0)[1], vg.read_image("small.png").shape)
        large = support.pair(3000, 3000, 3)[0]
        vg.write_image("small.png", large[:2, :2])
        signal.signal(signal.SIGALRM, handle)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        vg.write_image("large.png", large)
    """)
    assert outcome == "0 (2, 2, 3)"


def test_children_forked_while_other_threads_work():
    outcome = run_python("""
        import os, signal, threading, support, vergence as vg
        left, right = support.pair(120, 160, 3)
        vg.write_image("left.png", left)
        expected = vg.stereo(left, right, 16)
        inherited = [vg.stereo(left, right, 16)]
        done = threading.Event()
        def keep(work):
            while not done.is_set():
                work()
        jobs = [lambda: vg.read_image("left.png"), lambda: vg.write_image("other.jpg", left),
                lambda: vg.stereo(left, right, 16)]
        threads = [threading.Thread(target=keep, args=[job], daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        statuses = set()
        for _ in range(60):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                support.assert_same_maps(vg.stereo(vg.read_image("left.png"), right, 16), inherited.pop())
                vg.empty_cache()
                os._exit(0)
            statuses.add(os.waitpid(child, 0)[1])
        done.set()
        print(statuses)
    """)
    assert outcome == "{0}"


def test_forked_data_loader_workers(device):
    need("torch")
    outcome = run_python(f"""
        import torch, support, vergence as vg
        from torch.utils.data import DataLoader, Dataset
        left, right = support.pair(120, 160, 3)
        for name in ["left.png", "left.tif", "left.ppm", "left.jpg"]:
            vg.write_image(name, left)
            vg.read_image(name)
        expected = torch.from_numpy(vg.stereo(left, right, 16, device="{device}").disparity)
        vg.stereo(left, right, 16)

        class Pairs(Dataset):
            def __len__(self):
                return 12
            def __getitem__(self, index):
                assert vg.read_image("left.jpg").shape == left.shape
                image = vg.read_image(["left.png", "left.tif", "left.ppm"][index % 3])
                return vg.stereo(torch.from_numpy(image), torch.from_numpy(right), 16).disparity

        matching = 0
        for batch_size in [None, 4]:
            loader = DataLoader(Pairs(), batch_size, num_workers=2, multiprocessing_context="fork")
            matching += sum(bool((batch == expected).all()) for batch in loader)
        print(matching)
    """)
    assert outcome == "15"


def test_a_forked_child_is_told_what_it_cannot_do(device):
    outcome = run_python(f"""
        import os, support, vergence as vg
        images = support.pair()
        vg.write_image("parent.png", vg.disparity_preview(vg.stereo(*images, 8, device="{device}").disparity))
        if os.fork() == 0:
            try:
                vg.write_image("child.png", images[0])
            except OSError as error:
                print(error, flush=True)
            try:
                vg.stereo(*images, 8, device="cuda:99" if "{device}" == "cpu" else "cuda")
            except vg.DeviceError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """)
    assert "spawn the child" in outcome
    assert "cannot use cuda" in outcome
    assert device == "cpu" or "was forked" in outcome


def test_a_forked_child_applies_its_parents_tables_but_leaves_its_counter(device):
    outcome = run_python(f"""
        import os, support, vergence as vg
        image = support.noise((40, 64))
        tables = vg.clahe_tables(image)
        counter = vg.ClaheCounter(image.shape, image.dtype, device="{device}")
        counter.add(image, (0, 0))
        counted = counter.tables()
        if (child := os.fork()) == 0:
            support.assert_same(vg.apply_clahe(tables, image), vg.clahe(image))
            with support.raises(ValueError, "the counter was made before a fork"):
                counter.tables()
            del tables, counter, counted
            os._exit(0)
        print(os.waitpid(child, 0)[1], (vg.apply_clahe(counted, image) == vg.clahe(image)).all())
    """)
    assert outcome == "0 True"


def test_exiting_while_daemon_threads_work(device):
    outcome = run_python(f"""
        import threading, time, support, vergence as vg
        def work(images):
            while True:
                vg.stereo(*images, 16, device="{device}")
        vg.stereo(*support.pair(), 16, device="{device}")
        for size in [8, 40, 400]:
            threading.Thread(target=work, args=[support.pair(size, size)], daemon=True).start()
        time.sleep(0.2)
        print("leaving")
    """)
    assert outcome == "leaving"


def test_exiting_with_work_queued(gpu_library):
    outcome = run_python(f"""
        import support, vergence as vg
        library = support.open_library("{gpu_library.name}")
        kept = [vg.solve_mrf(*map(library.array, support.problem(300, 300))) for _ in range(3)]
        print(len(kept))
    """)
    assert outcome == "3"


def test_importing_and_cpu_work_load_no_framework_and_no_driver():
    outcome = run_python("""
        import sys, numpy as np, vergence as vg
        vg.stereo(np.zeros((8, 8), np.uint8), np.zeros((8, 8), np.uint8))
        vg.empty_cache()
        print({"torch", "cupy", "jax"} & set(sys.modules), "libcuda.so" in open("/proc/self/maps").read())
    """)
    assert outcome == "set() False"


def test_the_gpu_passes_the_self_test():
    need_gpu()
    assert vg.list_gpus()[0].device == "cuda:0"
    assert {result.passed for result in vg.self_test("cuda")} == {True}
