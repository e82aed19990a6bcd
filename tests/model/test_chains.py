"""A depthwise convolution and its neighbours run as one launch, with the bits that they have apart."""

import numpy as np
import pytest
from graphs import assert_close, normal, over, run


def draw_block(seed):
    """Returns a model's nodes, its weights and its input. The layers' results are h, d and y."""
    random = np.random.default_rng(seed)
    rank = random.choice([1, 2, 2, 2, 3])
    sides = random.integers(*{1: (2000, 5000), 2: (40, 90), 3: (10, 16)}[rank], rank)
    narrow, wide = int(random.integers(9, 24)), int(random.integers(32, 130))

    def window(taps):
        strides, dilations = random.integers(1, 3, (2, rank))
        pads = random.integers(0, taps + 1, 2 * rank)
        return f"strides = {strides.tolist()}, dilations = {dilations.tolist()}, pads = {pads.tolist()}"

    head_taps, taps = int(random.choice([1, 1, 2])), int(random.choice([2, 3, 5] if rank < 3 else [2]))
    weights = {
        "expand": normal(wide, narrow, *[head_taps] * rank, scale=0.2),
        "filters": normal(wide, 1, *[taps] * rank, scale=0.3),
        "project": normal(narrow, wide, *[1] * rank, scale=0.1),
        "bias": normal(wide),
    }
    head = f"<{window(head_taps)}>" if head_taps > 1 else ""
    tail = f"<strides = {[2] * rank}>" if random.random() < 0.2 else ""
    nodes = f"""e = Conv {head} (x, expand, bias) h = Relu(e)
                f = Conv <group = {wide}, {window(taps)}> (h, filters, bias) d = HardSwish(f)
                y = Conv {tail} (d, project)"""
    return nodes, weights, normal(int(random.integers(1, 4)), narrow, *sides.tolist())


def run_on(tool, threads, model, x, options=""):
    tool.env["DLPRIM_THREADS"] = str(threads)
    return run(tool, model, {"x": x}, f"--device=cpu {options}")


@pytest.mark.parametrize("seed", range(16))
def test_any_threads_give_the_bits_of_separate_layers(tool, seed):
    nodes, weights, x = draw_block(seed)
    options = "--precision=fp16" if seed % 4 == 3 else ""
    # Nothing is chained where something else reads what passes between the layers.
    watched = over(x, f"{nodes} a = GlobalMaxPool(h) b = GlobalMaxPool(d)", outputs="yab", **weights)
    (apart, _, _), _ = run_on(tool, 1, watched, x, options)
    for threads in (1, 2, 5):
        (chained,), _ = run_on(tool, threads, over(x, nodes, **weights), x, options)
        np.testing.assert_array_equal(chained, apart)


def test_blocks_with_residuals_take_one_launch_each(tool):
    weights = {"expand": normal(96, 16, 1, 1, scale=0.2), "filters": normal(96, 1, 3, 3, scale=0.3)}
    weights["project"] = normal(16, 96, 1, 1, scale=0.1)
    blocks = " ".join(
        f"""e{i} = Conv(t{i}, expand) f{i} = Conv <group = 96, pads = [1, 1, 1, 1]> (e{i}, filters)
            p{i} = Conv(f{i}, project) t{i + 1} = Add(p{i}, t{i})"""
        for i in range(3)
    )
    x = normal(1, 16, 48, 40)
    model = over(x, f"t0 = Relu(x) {blocks} y = Identity(t3)", **weights)
    got, report = run_on(tool, 3, model, x)
    assert report["steps"] - report["launches"] == 3 * 2
    assert_close(got, run(tool, model, {"x": x}, "--device=reference")[0], 1e-4)
