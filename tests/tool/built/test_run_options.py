"""--by-name, --seed and --multiple."""

from pathlib import Path

import numpy as np
import pytest
from graphs import build, run, save
from onnx import helper
from PIL import Image


def with_outputs(names):
    """Output i is x + i."""
    model = build("(float[1] x) => (float[1] y) { y = Identity(x) }", **{f"w{i}": float(i) for i in range(len(names))})
    del model.graph.node[:], model.graph.output[:]
    for i, name in enumerate(names):
        if name not in names[:i]:
            model.graph.node.append(helper.make_node("Add", ["x", f"w{i}"], [name]))
        model.graph.output.append(helper.make_tensor_value_info(name, 1, [1]))
    save(model)
    np.save("x.npy", np.float32([0]))


def test_outputs_under_their_own_names(tool):
    with_outputs(["logits", "present.0.key"])
    tool.run("run model.onnx -i x.npy -o plain")
    tool.run("run model.onnx -i x.npy -o named --by-name")
    tool.run("run model.onnx -i x.npy -o first_{}.npy --by-name")
    assert {str(path): np.load(path)[0] for path in Path().rglob("*.npy")} == {
        "x.npy": 0,
        **{"plain/output_0.npy": 0, "plain/output_1.npy": 1},
        **{"named/logits.npy": 0, "named/present.0.key.npy": 1},
        **{"first_logits.npy": 0, "first_present.0.key.npy": 1},
    }


def test_no_name_leaves_the_folder_or_meets_another(tool):
    stems = {
        "../up": "%2E.%2Fup",
        "/root": "%2Froot",
        "..": "%2E%2E",
        "a\\b:c": "a%5Cb%3Ac",
        "-rf": "%2Drf",
        "y": "y",
        "Y": "Y~6",
        "Y~6": "Y%7E6",
        "%2Froot": "%252Froot",
        "nul.txt": "%6Eul.txt",
        "COM1": "%43OM1",
        "common": "common",
        "\u00e9": "%C3%A9",
        "e\u0301": "e%CC%81",
        "\x1b[2J\n{}": "%1B%5B2J%0A%7B%7D",
        "n" * 300: "n" * 197 + "~15",
        "n" * 301: "n" * 197 + "~16",
    }
    with_outputs(list(stems))
    outputs = tool.report("run model.onnx -i x.npy -o out --by-name")["outputs"]
    assert {output["name"]: output["file"] for output in outputs} == {n: f"out/{s}.npy" for n, s in stems.items()}
    assert [np.load(output["file"])[0] for output in outputs] == list(range(len(stems)))
    assert len({str(path).lower() for path in Path().rglob("*")}) == len(stems) + 3


def test_an_output_that_is_listed_twice(tool):
    with_outputs(["y", "y"])
    tool.run("run model.onnx -i x.npy -o out --by-name")
    assert sorted(path.name for path in Path("out").iterdir()) == ["y.npy", "y~1.npy"]


def test_names_need_a_place(tool):
    with_outputs(["y"])
    tool.refuses("run model.onnx -i x.npy --by-name", "needs -o", status=2)
    tool.refuses("run model.onnx -i x.npy --by-name -o one.npy", "{}")


def test_a_seed_repeats_random_numbers(tool):
    model = build("() => (float[16] y) { y = RandomNormal <shape = [16]> () }")
    options = ["--seed=7", "--seed=7", f"--seed={2**64 - 1}", "", ""]
    first, *others = (run(tool, model, {}, option)[0][0].tobytes() for option in options)
    assert first == others[0]
    assert len(set(others)) == 4


@pytest.mark.parametrize("seed", ["0", "-1", str(2**64), "1.5", ""])
def test_seeds_that_are_refused(tool, seed):
    tool.refuses(f"run model.onnx --seed={seed}", "--seed takes an integer from 1", status=2)


def feed_picture(sides="h, w"):
    save(build(f"(float[1, 3, {sides}] x) => (float[] y) {{ y = Identity(x) }}"))
    Image.new("RGB", (300, 170), (255, 0, 0)).save("red.png")


@pytest.mark.parametrize(
    ("sides", "options", "size"),
    [
        ("h, w", "--multiple=32", [160, 288]),
        ("h, w", "--multiple=32 --letterbox=0", [192, 320]),
        ("h, w", "--multiple=400", [400, 400]),
        ("h, w", "--multiple=32 --size=640x640", [352, 640]),
        ("h, w", "--multiple=32 --size=640x640 --letterbox=0", [384, 640]),
        ("h, w", "--multiple=32 --size=100x100 --letterbox=0", [64, 96]),
        ("h, w", "--multiple=32 --crop=0,0,70,100", [64, 96]),
        ("64, w", "--multiple=32", [64, 128]),
    ],
)
def test_a_picture_is_fitted_to_a_multiple(tool, sides, options, size):
    feed_picture(sides)
    assert tool.report(f"run model.onnx -i red.png {options}")["inputs"][0]["shape"] == [1, 3, *size]


def test_multiples_that_are_refused(tool):
    feed_picture("50, w")
    np.save("x.npy", np.zeros((1, 3, 50, 8), "float32"))
    tool.refuses("run model.onnx -i red.png --multiple=32", "'x'", "50", "multiple of 32")
    tool.refuses("run model.onnx -i x.npy --multiple=2", "no input is one")
    tool.refuses("run model.onnx -i red.png --multiple=32 --size=16x64", "--size", status=2)
