"""Threads, signals, fork and exit, each in a process of its own."""

import pytest
from support import run_script


def test_threads_share_sessions_and_devices(device):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        session = open_model("affine", device)

        def work(number):
            runner = {0: session.clone, 1: lambda: open_model("affine", device)}.get(number % 8, lambda: session)()
            y = runner.run_on_device(None, AFFINE_FEED | {"shift": [number] * 3})[0]
            return dlprim.slice(y, 0).numpy().tolist() == [number, number + 2, number + 6]

        with ThreadPoolExecutor(6) as pool:
            print(sum(pool.map(work, range(200))))
    """
    assert run_script(script, device) == ["200"]


def test_another_thread_runs_meanwhile_and_cancels(device):
    script = """
        from concurrent.futures import ThreadPoolExecutor, wait
        session = open_model("powers", device)
        with ThreadPoolExecutor() as pool:
            run = pool.submit(session.run, None, ENDLESS_FEED)
            while wait([run], 0.05).not_done:
                session.cancel()
        print(type(run.exception()).__name__)
        session.cancel()
        print(session.run(None, SHORT_FEED)[0])
    """
    assert run_script(script, device) == ["CancelledError", "[4 8]"]


@pytest.mark.parametrize("is_waiting", [False, True])
def test_ctrl_c_stops_a_run_or_the_wait_for_one(device, is_waiting):
    script = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        session = open_model("powers", device)
        if {is_waiting}:
            threading.Thread(target=session.run, args=(None, ENDLESS_FEED), daemon=True).start()
            time.sleep(0.1)
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            session.run(None, ENDLESS_FEED)
        except KeyboardInterrupt:
            print({is_waiting} or session.run(None, SHORT_FEED)[0].tolist() == [4, 8])
    """
    assert run_script(script, device) == ["True"]


def test_a_run_goes_on_until_a_handler_raises():
    script = """
        seen = []

        def handler(*_):
            seen.append(1)
            if len(seen) == 2:
                raise EOFError
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()

        signal.signal(signal.SIGINT, handler)
        session = open_model("powers")
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            session.run(None, ENDLESS_FEED)
        except EOFError:
            print(len(seen))
    """
    assert run_script(script) == ["2"]


FORK = """
    def attempt(call):
        try:
            print(call(), flush=True)
        except dlprim.DeviceError as error:
            print("forked" in str(error) and "refused", flush=True)

    def in_child(*calls):
        if os.fork() == 0:
            signal.alarm(60)
            for call in calls:
                attempt(call)
            sys.exit()
        print(os.wait()[1], flush=True)
"""


def test_a_child_goes_on_with_cpu():
    script = """
    session = dlprim.Session(UPSCALER, "cpu", threads=3)
    feed = {"picture": patterned(1, 96, 96, 3, dtype="uint8")}
    want = session.run(None, feed)[0]
    in_child(
        lambda: np.array_equal(session.run(None, feed)[0], want),
        lambda: open_model("affine", "opencl").run(None, AFFINE_FEED)[1],
    )
    """
    assert run_script(FORK + script) == ["True", "[11. 29.]", "0"]


def test_a_child_is_refused_its_parents_opencl():
    script = """
    session = open_model("affine", "opencl")
    y = session.run_on_device(None, AFFINE_FEED)[0]
    in_child(
        lambda: session.run(None, AFFINE_FEED),
        y.numpy,
        session.clone,
        dlprim.devices,
        lambda: open_model("affine", "opencl"),
        lambda: open_model("affine", "auto").device.id,
    )
    print(session.run(None, AFFINE_FEED)[1])
    """
    assert run_script(FORK + script) == [*["refused"] * 5, "cpu", "0", "[11. 29.]"]


def test_a_child_is_refused_a_device_that_was_in_use():
    script = """
    shared = dlprim.to_device([0], "cpu").device
    session = open_model("powers", shared)
    threading.Thread(target=session.run, args=(None, ENDLESS_FEED), daemon=True).start()
    time.sleep(0.5)
    in_child(lambda: session.run(None, SHORT_FEED), lambda: dlprim.slice([1, 2], "::-1"))
    """
    assert run_script(FORK + script) == ["refused", "[2 1]", "0"]


def test_exit_with_everything_alive_and_threads_at_work(device):
    script = """
        import atexit
        shared = dlprim.Device(device)
        idle, busy = open_model("affine", shared), open_model("powers", shared)
        tensor = idle.run_on_device(None, AFFINE_FEED)[0]
        lent = np.from_dlpack(dlprim.from_dlpack(patterned(3)))
        atexit.register(lambda: print(dlprim.slice([1, 2], "::-1", device=device)))

        def repeat():
            while True:
                dlprim.slice([1, 2], "::-1", device=device)

        threading.Thread(target=repeat, daemon=True).start()
        threading.Thread(target=busy.run, args=(None, ENDLESS_FEED), daemon=True).start()
        time.sleep(0.1)
    """
    assert run_script(script, device) == ["[2 1]"]
