"""Models run in pieces: within a budget, past a device's limit, and on several devices."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from graphs import assert_close, build, kernel, normal, over, run, save
from PIL import Image

ANY_SIZE = "(float[N,3,H,W] x) => (float[] y)"


def blur(**more):
    body = "a = Conv<pads=[1,1,1,1]>(x, w) b = Relu(a) y = Conv<pads=[1,1,1,1]>(b, v)"
    return build(f"{ANY_SIZE} {{ {body} }}", w=kernel(16, 3), v=kernel(3, 16), **more)


class LocalGraph:
    """A random chain of local operators on four channels."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.lines, self.weights, self.last = [], {}, "x"
        steps = [self.conv, self.conv, self.transposed, self.pool, self.pad, self.resize, self.blocks, self.branch]
        for _ in range(self.rng.integers(2, 6)):
            steps[self.rng.integers(len(steps))]()

    def pick(self, low, high, count=2):
        return self.rng.integers(low, high + 1, count).tolist()

    def weight(self, value):
        name = f"w{len(self.weights)}"
        self.weights[name] = value
        return name

    def add(self, call):
        self.last = f"t{len(self.lines)}"
        self.lines.append(f"{self.last} = {call}")
        return self.last

    def filters(self, outputs, inputs, sides):
        return self.weight(normal(outputs, inputs, *sides, scale=0.3, seed=len(self.weights)))

    def conv(self):
        padding = self.rng.choice([f"pads={self.pick(0, 2, 4)}", 'auto_pad="SAME_UPPER"', 'auto_pad="SAME_LOWER"'])
        options = f"{padding}, strides={self.pick(1, 2)}, dilations={self.pick(1, 2)}"
        self.add(f"Conv<{options}>({self.last}, {self.filters(4, 4, self.pick(1, 4))})")
        self.add(f"Tanh({self.last})")

    def transposed(self):
        options = f"pads={self.pick(0, 1, 4)}, strides={self.pick(1, 2)}"
        self.add(f"ConvTranspose<{options}>({self.last}, {self.filters(4, 4, self.pick(2, 4))})")

    def pool(self):
        options = f"kernel_shape={self.pick(2, 3)}, strides={self.pick(1, 2)}, pads={self.pick(0, 1, 4)}"
        self.add(f"{self.rng.choice(['Max', 'Average'])}Pool<{options}, ceil_mode={self.pick(0, 1)[0]}>({self.last})")

    def pad(self):
        pads = self.weight([0, 0, *self.pick(-1, 3), 0, 0, *self.pick(-1, 3)])
        self.add(f'Pad<mode="{self.rng.choice(["constant", "edge", "reflect"])}">({self.last}, {pads})')

    def resize(self):
        scales = self.weight([1.0, 1.0, *self.rng.choice([0.5, 1.0, 1.5, 2.0], 2).tolist()])
        mode = self.rng.choice(["nearest", "linear", "cubic"])
        coordinates = self.rng.choice(["half_pixel", "asymmetric"])
        self.add(f'Resize<mode="{mode}", coordinate_transformation_mode="{coordinates}">({self.last}, , {scales})')

    def blocks(self):
        self.add(f"Conv({self.last}, {self.filters(16, 4, [1, 1])})")
        self.add(f"DepthToSpace<blocksize=2>({self.last})")

    def branch(self):
        start = self.last
        wide = self.add(f"Conv<pads=[2,1,2,1]>({start}, {self.filters(4, 4, [5, 3])})")
        joined = self.add(f"Concat<axis=1>({start}, {wide})")
        self.lines.append(f"{joined}a, {joined}b = Split<axis=1>({joined})")
        self.add(f"Softmax<axis=1>({joined}b)")
        self.add(f"Add({self.last}, {joined}a)")

    def model(self):
        body = " ".join(self.lines)
        return build(f"(float[N,4,H,W] x) => (float[] y) {{ {body} y = Identity({self.last}) }}", **self.weights)


def smallest_budget(tool):
    message = tool.run("run model.onnx -i input_0.npy --max-memory=1", status=1).stderr
    return int(re.search(r"too small; the smallest that works is (\d+)", message)[1])


@pytest.mark.parametrize("seed", range(60))
def test_random_local_graphs_agree_tiled_and_whole(tool, seed):
    graph = LocalGraph(seed)
    x = normal(1, 4, *(2 * side + 1 for side in graph.pick(60, 90)))
    wanted, whole = run(tool, graph.model(), {"x": x})
    least = smallest_budget(tool)
    budget = least + (whole["peak_device_bytes"] - least) // 5
    outputs, report = run(tool, "model.onnx", {"x": x}, f"--max-memory={budget}")
    assert report["pieces"] > 1
    assert report["peak_device_bytes"] <= budget
    assert_close(outputs, wanted)


def test_the_budget_covers_the_tables_of_a_resize_with_many_channels(tool):
    text = """(float[1, 4, H, W] x) => (float[] y) {
        wide = Conv(x, spread) large = Resize <mode = "linear"> (wide, , scales) y = Conv(large, join)
    }"""
    model = build(text, spread=kernel(64, 4, 1), join=kernel(1, 64, 1), scales=[1.0, 1.0, 2.0, 2.0])
    _, report = run(tool, model, {"x": normal(1, 4, 4, 600)}, "--device=opencl --max-memory=1M")
    assert report["pieces"] > 1
    assert report["peak_device_bytes"] <= 2**20


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_the_smallest_budget_works_and_is_the_smallest(tool, device):
    tool.env["DLPRIM_DEVICE"] = device
    x = normal(1, 3, 37, 41)
    wanted, _ = run(tool, blur(), {"x": x})
    least = smallest_budget(tool)
    tool.refuses(f"run model.onnx -i input_0.npy -o more --max-memory={least - 1}", "too small", str(least))
    outputs, report = run(tool, "model.onnx", {"x": x}, f"--max-memory={least}")
    assert report["piece_shape"] == [1, 3, 5, 5]
    assert report["peak_device_bytes"] <= least
    assert_close(outputs, wanted)


@pytest.mark.parametrize(
    ("body", "node"),
    [
        ("g = GlobalAveragePool(a) y = Mul(a, g)", "GlobalAveragePool g"),
        ("t = Transpose<perm=[0,1,3,2]>(a) y = MatMul(a, t)", "MatMul y"),
        ('y = Resize<mode="linear", coordinate_transformation_mode="align_corners">(a, , twice)', "Resize y"),
        ("n = Size(a) f = Cast<to=1>(n) y = Div(a, f)", "Div y"),
    ],
)
def test_what_is_not_local_is_refused_by_name(tool, body, node):
    x = normal(1, 3, 200, 200)
    save(over(x, f"a = Conv(x, w) {body}", w=kernel(8, 3), twice=[1.0, 1.0, 2.0, 2.0]))
    np.save("x.npy", x)
    tool.refuses("run model.onnx -i x.npy -o out --max-memory=100K", "cannot be tiled exactly", node)


@pytest.mark.parametrize(
    "body",
    [
        "k = Div(n, step) e = Add(k, one) y = Slice(a, k, e, one)",
        "k = Div(n, step) y = Gather<axis=1>(a, k)",
        "f = Cast<to=1>(n) v = Squeeze(f) y = Pad(a, pads, v)",
        "k = Div(n, step) y, i = TopK<axis=1>(a, k)",
    ],
)
def test_a_setting_computed_from_the_size_is_never_changed_by_a_cut(tool, body):
    x = normal(1, 3, 200, 200)
    constants = {"w": kernel(8, 3), "step": [9800], "one": [1], "pads": [0, 0, 1, 1, 0, 0, 1, 1]}
    area = "h = Shape<start=2, end=3>(x) b = Shape<start=3>(x) n = Mul(h, b)"
    save(build(f"{ANY_SIZE} {{ a = Conv(x, w) {area} {body} }}", **constants))
    np.save("x.npy", x)
    tool.refuses("run model.onnx -i x.npy -o out --max-memory=100K", "depends on the input's size")


def test_an_axis_whose_size_matters_is_left_whole_and_the_others_are_cut(tool):
    x = normal(1, 3, 40, 900)
    body = "a = Conv(x, w) h = Shape<start=2, end=3>(x) k = Div(h, ten) e = Add(k, one) y = Slice(a, k, e, one)"
    wanted, _ = run(tool, build(f"{ANY_SIZE} {{ {body} }}", w=kernel(8, 3), ten=[10], one=[1]), {"x": x})
    outputs, report = run(tool, "model.onnx", {"x": x}, "--max-memory=40K")
    assert report["piece_shape"][2] == 40
    assert report["pieces"] > 1
    assert_close(outputs, wanted)


def test_two_devices_share_a_picture(tool):
    x = normal(1, 3, 301, 203)
    wanted, _ = run(tool, blur(), {"x": x})
    outputs, report = run(tool, "model.onnx", {"x": x}, "--device=opencl:0,cpu")
    assert [device["device"] for device in report["devices"]] == ["opencl:0", "cpu"]
    assert sum(device["pieces"] for device in report["devices"]) == report["pieces"] > 2
    assert_close(outputs, wanted)


def test_a_batch_is_shared_even_by_a_global_model(tool):
    body = "a = Conv(x, w) g = GlobalAveragePool(a) f = Flatten(g) m = MatMul(f, v) y = Softmax(m)"
    model = build(f"{ANY_SIZE} {{ {body} }}", w=kernel(8, 3), v=normal(8, 5))
    x = normal(13, 3, 20, 20)
    wanted, _ = run(tool, model, {"x": x})
    outputs, report = run(tool, model, {"x": x}, "--device=cpu,reference")
    assert report["pieces"] > 2
    assert report["piece_shape"][1:] == [3, 20, 20]
    assert_close(outputs, wanted)


def test_a_model_past_the_allocation_limit_is_tiled_unasked(tool):
    model = build(f"{ANY_SIZE} {{ a = Conv(x, w) y = Conv(a, v) }}", w=kernel(256, 3, 1), v=kernel(1, 256, 1))
    x = normal(1, 3, 520, 520)
    wanted, _ = run(tool, model, {"x": x})
    tool.env["POCL_MEMORY_LIMIT"] = "1"
    outputs, report = run(tool, model, {"x": x}, "--device=opencl")
    assert report["pieces"] > 1
    assert_close(outputs, wanted)


def test_a_picture_comes_back_as_a_picture(tool):
    pixels = np.random.default_rng(0).integers(0, 256, (90, 70, 3), dtype="uint8")
    Image.fromarray(pixels).save("in.png")
    save(build(f"{ANY_SIZE} {{ y = Resize(x, , twice) }}", twice=[1.0, 1.0, 2.0, 2.0]))
    for options in ("", "--max-memory=100K --mean=0.4,0.5,0.6 --std=0.2,0.3,0.4 --bgr"):
        tool.run(f"run model.onnx -i in.png -o big.png {options}")
        np.testing.assert_array_equal(np.asarray(Image.open("big.png")), pixels.repeat(2, 0).repeat(2, 1))


def test_options_that_would_be_ignored_are_refused(tool):
    save(blur())
    np.save("x.npy", normal(1, 3, 9, 9))
    tool.refuses("run model.onnx -i x.npy -o big.bmp", "big.bmp", ".png")
    tool.refuses("run model.onnx -i x.npy --mean=1,2,3", "--mean", "pictures")


def test_a_terminal_shows_progress_and_an_interrupt_leaves_no_file(tool):
    save(blur())
    np.save("x.npy", normal(1, 3, 1500, 1500))
    terminal, its_end = pty.openpty()
    command = [tool.path, "run", "model.onnx", "-i", "x.npy", "-o", "y.npy", "--device=reference", "--max-memory=200K"]
    # A shell's background jobs ignore interrupts, and so would their children.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, env=tool.env, stderr=its_end) as process:
        os.close(its_end)
        shown = b""
        while b" pieces" not in shown:
            shown += os.read(terminal, 100)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    os.close(terminal)
    assert re.search(rb"\[ +\] 0 of \d+ pieces", shown)
    assert sorted(path.name for path in Path().iterdir()) == ["model.onnx", "x.npy"]


@pytest.mark.parametrize("size", ["0", "-1M", "lots", "64X"])
def test_a_budget_must_be_a_size(tool, size):
    tool.refuses(f"run model.onnx --max-memory={size}", "--max-memory", size, status=2)


def test_a_computed_size_keeps_to_the_budget(tool):
    body = "p = NonZero(n) q = Add(p, n) s = Reshape(q, one) y = Expand(half, s)"
    model = build(f"(int64[1] n) => (float[] y) {{ {body} }}", one=[1], half=0.5)
    (y,), report = run(tool, model, {"n": np.int64([1000])}, "--max-memory=1M --device=cpu")
    assert (y.tolist(), report["pieces"]) == ([0.5] * 1000, 1)
    np.save("n.npy", np.int64([10**6]))
    tool.refuses("run model.onnx -i n.npy -o out --max-memory=1M --device=cpu", "budget of 1048576")
