"""The examples that carry state from run to run, on small models with the ports of the real ones."""

from pathlib import Path

import numpy as np
import pytest
from graphs import build, evaluate, normal, save

WORDS, WIDTH = 50, 8
CACHE = [f"{layer}.{kind}" for layer in range(2) for kind in ("key", "value")]


def example(tool, name, arguments, device="cpu", status=0, **options):
    tool.path = tool.path.parents[tool.path.parent.name == "examples"] / "examples" / name
    tool.env["DLPRIM_DEVICE"] = device
    return tool.run(f"model.onnx {arguments}", status, **options)


def decoder(has_positions=True):
    """Two layers of causal attention. The presents come in another order than the pasts."""
    layers = "".join(
        f"""
        k{i} = MatMul(h{i}, to_key{i})
        v{i} = MatMul(h{i}, to_value{i})
        present_{i}_key = Concat <axis = 2> (past_key_values_{i}_key, k{i})
        present_{i}_value = Concat <axis = 2> (past_key_values_{i}_value, v{i})
        turned{i} = Transpose <perm = [0, 1, 3, 2]> (present_{i}_key)
        scores{i} = MatMul(h{i}, turned{i})
        masked{i} = Where(seen, scores{i}, lowest)
        shares{i} = Softmax(masked{i})
        h{i + 1} = MatMul(shares{i}, present_{i}_value)"""
        for i in range(2)
    )
    inputs = "".join(f", float[1, 1, past, {WIDTH}] past_key_values_{part.replace('.', '_')}" for part in CACHE)
    outputs = "".join(f"float[] present_{part.replace('.', '_')}, " for part in reversed(CACHE))
    worked_out = "fresh = Shape <start = 1> (input_ids) back = Neg(fresh) position_ids = Slice(places, back, end, ones)"
    text = f"""(int64[1, n] input_ids, int64[1, all] attention_mask {", int64[1, n] position_ids" * has_positions}
        {inputs}) => ({outputs} float[] logits) {{
        places = CumSum <exclusive = 1> (attention_mask, one)
        {"" if has_positions else worked_out}
        asking = Transpose(position_ids)
        seen = LessOrEqual(places, asking)
        word = Gather(words, input_ids)
        place = Gather(words, position_ids)
        sum = Add(word, place)
        h0 = Unsqueeze(sum, ones)
        {layers}
        last = Squeeze(h2, ones)
        mixed = Add(last, sum)
        logits = MatMul(mixed, to_words)
    }}"""
    names = ["to_key0", "to_key1", "to_value0", "to_value1"]
    weights = {name: normal(WIDTH, WIDTH, scale=0.5, seed=seed) for seed, name in enumerate(names)}
    weights |= {"words": normal(WORDS, WIDTH), "to_words": normal(WIDTH, WORDS)}
    model = build(text, one=1, ones=[1], end=[1 << 30], lowest=-1e9, **weights)
    dotted = {f"{side}_{p.replace('.', '_')}": f"{side}.{p}" for side in ("past_key_values", "present") for p in CACHE}
    for port in [*model.graph.input, *model.graph.output]:
        port.name = dotted.get(port.name, port.name)
    for names in [names for node in model.graph.node for names in (node.input, node.output)]:
        names[:] = [dotted.get(name, name) for name in names]
    return model


def without_a_cache(prompt, count):
    """Each token from a run on all that came before."""
    model, tokens = decoder(), list(prompt)
    empty = {f"past_key_values.{part}": np.zeros((1, 1, 0, WIDTH), "float32") for part in CACHE}
    for _ in range(count):
        ids = np.array([tokens])
        rows = {"input_ids": ids, "attention_mask": np.ones_like(ids), "position_ids": np.arange(ids.size)[None]}
        tokens.append(int(evaluate(model, **rows, **empty)[-1][0, -1].argmax()))
    return tokens[len(prompt) :]


@pytest.mark.parametrize(("device", "has_positions"), [("cpu", True), ("cpu", False), ("opencl", True)])
def test_generate(tool, device, has_positions):
    save(decoder(has_positions))
    wanted = without_a_cache([3, 41, 7], 12)
    assert len(set(wanted)) > 5
    assert list(map(int, example(tool, "generate", "12 -1 3 41 7", device).stdout.split())) == wanted


def test_generate_stops_at_its_token(tool):
    save(decoder())
    wanted = without_a_cache([5], 6)
    printed = example(tool, "generate", f"20 {wanted[-1]} 5").stdout
    assert list(map(int, printed.split())) == wanted[: wanted.index(wanted[-1])] != []


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [("4 -1", 2, "Usage"), ("4 -1 word", 2, "Usage"), ("9000 -1 1", 2, "8192"), ("4 -1 50", 1, "index")],
)
def test_generate_refuses_bad_tokens(tool, arguments, status, cause):
    save(decoder())
    assert cause in example(tool, "generate", arguments, status=status).stderr


def detector():
    """The state is a running mean of the loudness, in which the overlap counts too."""
    text = """(float[1, 576] input, float[2, 1, 128] state, int64 sr) => (float[1, 1] output, float[2, 1, 128] stateN) {
        size = Abs(input)
        loudness = ReduceMean(size)
        rate = Cast <to = 1> (sr)
        share = Div(eight_thousand, rate)
        sum = Add(state, loudness)
        stateN = Mul(sum, share)
        level = ReduceMax <axes = [0, 2], keepdims = 0> (stateN)
        output = Unsqueeze(level, first)
    }"""
    return build(text, eight_thousand=8000.0, first=[0])


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_listen(tool, device):
    save(detector())
    levels = np.repeat([0, 0.45, 0.45, 0.45, -0.9, 0.9, 0.3, 0.3, 0, 0.2], 512)[:-100]
    Path("sound.raw").write_bytes((levels * 32768).astype("<i2").tobytes())
    with Path("sound.raw").open("rb") as sound:
        rows = [line.split() for line in example(tool, "listen", "", device, stdin=sound).stdout.splitlines()]
    padded, chances = np.pad(levels, (64, 100)), [0]
    for start in range(0, len(levels), 512):
        chances.append((chances[-1] + np.abs(padded[start : start + 576]).mean()) / 2)
    assert [float(row[0]) for row in rows] == pytest.approx(0.032 * np.arange(10))
    assert [float(row[2]) for row in rows] == pytest.approx(chances[1:], abs=1e-4)
    assert [row[3] for row in rows] == ["quiet"] * 4 + ["speech"] * 4 + ["quiet"] * 2


@pytest.mark.parametrize(
    ("name", "arguments", "model", "cause"),
    [("listen", "", decoder, "Silero"), ("generate", "1 0 0", detector, "logits")],
)
def test_other_models_are_refused(tool, name, arguments, model, cause):
    save(model())
    assert cause in example(tool, name, arguments, status=1).stderr
