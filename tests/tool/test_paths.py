"""Arguments and paths in any letters, and the steps of the tool that each operating system takes in its own way."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

FILES = Path(__file__).parents[1] / "model" / "files"
FOLDER = Path("modèles 模型 Ж 😀")


@pytest.fixture(autouse=True)
def folder(tool):
    FOLDER.mkdir()


def test_a_model_runs_with_external_weights(tool):
    shutil.copy(FILES / "external.onnx", FOLDER / "réseau.onnx")
    shutil.copy(FILES / "external.bin", FOLDER)
    np.save(FOLDER / "入力.npy", np.float32([10, 20, 30]))
    tool.run(f"run '{FOLDER}/réseau.onnx' -i '{FOLDER}/入力.npy' -o '{FOLDER}/出力/é'")
    assert np.load(FOLDER / "出力/é/output_0.npy").tolist() == [11, 22, 33]


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_a_network_gives_its_recorded_results(tool, device):
    shutil.copy(FILES / "convnet.onnx", FOLDER)
    np.save("x.npy", np.float32(np.arange(2 * 3 * 10 * 14) * 7 % 23 / 8 - 1).reshape(2, 3, 10, 14))
    tool.run(f"run '{FOLDER}/convnet.onnx' -i x.npy -o out --device={device}")
    results = np.concatenate([np.load(f"out/output_{i}.npy").ravel() for i in range(2)])
    np.testing.assert_allclose(results, np.fromfile(FILES / "convnet.f32", "<f4"), rtol=0, atol=2e-5)


def test_outputs_replace_files_and_leave_nothing_else(tool, x):
    for _ in range(2):
        tool.run(f"split x.npy --axis=0 --ratio=1,1 -o '{FOLDER}/片{{}}.npy'")
    assert sorted(path.name for path in FOLDER.iterdir()) == ["片0.npy", "片1.npy"]
    assert np.array_equal(np.load(FOLDER / "片1.npy"), x[1:])


def test_a_failure_keeps_the_old_output_and_names_the_file(tool, x):
    (FOLDER / "片0.npy").write_text("old")
    (FOLDER / "片1.npy").mkdir()
    tool.refuses(f"split x.npy --axis=0 --ratio=1,1 -o '{FOLDER}/片{{}}.npy'", f"{FOLDER}/片1.npy")


@pytest.mark.parametrize("ending", ["png", "jpg"])
def test_pictures(tool, ending):
    Image.new("RGB", (30, 20), (250, 230, 20)).save(FOLDER / f"絵.{ending}")
    tool.run(f"slice '{FOLDER}/絵.{ending}' --index=... -o '{FOLDER}/é.{ending}'")
    assert np.allclose(np.asarray(Image.open(FOLDER / f"é.{ending}")), np.full((20, 30, 3), (250, 230, 20)), atol=3)


def test_a_report_does_not_overwrite_its_model(tool):
    shutil.copy(FILES / "affine.onnx", FOLDER / "réseau")
    tool.refuses(f"report '{FOLDER}/réseau' -o './{FOLDER}/réseau'", "would overwrite a model")


def test_a_reports_worker_gets_the_arguments(tool):
    tool.refuses(f"report '{FOLDER}/無.onnx' -o '{FOLDER}/é.md'", "無.onnx", "No such file")
