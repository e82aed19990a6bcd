#!/usr/bin/env python3
"""Show that planning takes time in proportion to the graph, and that loading needs little more memory than the file.

Each shape of graph is run at two sizes through `dlprim run`. Needs onnx and GNU time. It fails if four times the nodes
take over eight times as long, or if a load's peak is over 1.3 times its file.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

Graph = tuple[list[onnx.NodeProto], list[str], dict[str, npt.NDArray[np.generic]]]
WIDTH = 64


def chain(operator: str) -> Callable[[int], Graph]:
    def make(count: int) -> Graph:
        names = ["x", *(f"t{i}" for i in range(count))]
        return [make_node(operator, [a], [b]) for a, b in pairwise(names)], names[-1:], {}

    return make


def outputs(count: int) -> Graph:
    names = [f"t{i}" for i in range(count)]
    return [make_node("Softmax", ["x"], [name]) for name in names], names, {}


def alive_together(count: int) -> Graph:
    nodes, _, _ = chain("Softmax")(count)
    total = make_node("Sum", [node.output[0] for node in reversed(nodes)], ["y"])
    return [*nodes, total], ["y"], {}


def branches(count: int) -> Graph:
    nodes = [make_node("ReduceSum", ["x"], ["sum"], keepdims=0), make_node("Cast", ["sum"], ["c"], to=9)]
    for i in range(count):
        taken, skipped = (
            make_graph([make_node(op, [f"t{i - 1}" if i else "x"], [f"{op}{i}"])], op, [], [port(f"{op}{i}")])
            for op in ("Relu", "Neg")
        )
        nodes.append(make_node("If", ["c"], [f"t{i}"], then_branch=taken, else_branch=skipped))
    return nodes, [f"t{count - 1}"], {}


def layers(count: int, megabytes: int) -> Graph:
    columns = (megabytes << 18) // WIDTH // count
    weights = {f"w{i}": np.full((WIDTH, columns), i + 1, "float32") for i in range(count)}
    nodes = [make_node("MatMul", ["x", name], [f"{name}y"]) for name in weights]
    return [*nodes, make_node("Sum", [f"{name}y" for name in weights], ["y"])], ["y"], weights


def table(megabytes: int) -> Graph:
    nodes = [make_node("Cast", ["x"], ["ids"], to=7), make_node("Gather", ["table", "ids"], ["y"])]
    return nodes, ["y"], {"table": np.ones((megabytes << 10, 256), "float32")}


def port(name: str, shape: list[int] | None = None) -> onnx.ValueInfoProto:
    return make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def save(graph: Graph, path: Path) -> None:
    nodes, results, weights = graph
    stored = [onnx.numpy_helper.from_array(array, name) for name, array in weights.items()]
    whole = make_graph(nodes, "g", [port("x", [1, WIDTH])], [port(name) for name in results], stored)
    path.write_bytes(make_model(whole, opset_imports=[make_opsetid("", 17)]).SerializeToString())


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and peak megabytes by GNU time, since a child of this process would inherit its peak."""
    subprocess.run(command, capture_output=True, check=True)  # compiles any programs
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f%M", *command], capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="build/dlprim")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="fp32")
    options = parser.parse_args()
    graphs = {
        "Relu in a chain": (chain("Relu"), 100_000),
        "Softmax in a chain": (chain("Softmax"), 100_000),
        "Outputs": (outputs, 10_000),
        "Values alive together": (alive_together, 40_000),
        "If in a chain": (branches, 10_000),
    }
    files: dict[str, Callable[[], Graph]] = {
        "One matrix": lambda: layers(1, 256),
        "64 matrices": lambda: layers(64, 256),
        "One table": lambda: table(256),
    }
    common = [f"--device={options.device}", f"--precision={options.precision}"]
    missed = False
    with tempfile.TemporaryDirectory() as name:
        model, x = Path(name, "model.onnx"), Path(name, "x.npy")
        np.save(x, np.ones((1, WIDTH), "float32"))
        for title, (make, count) in graphs.items():
            figures = []
            for size in (count // 4, count):
                save(make(size), model)
                figures.append(measure([options.tool, "run", str(model), "-i", str(x), "-o", f"{name}/out", *common]))
            (quarter, _), (seconds, megabytes) = figures
            print(f"{title:24}{count:8} nodes {seconds:6.2f} s {megabytes:6.0f} MiB; a quarter takes {quarter:.2f} s")
            missed |= seconds > 8 * quarter
        save(chain("Relu")(1), model)
        _, idle = measure([options.tool, "info", str(model), *common])
        for title, make_file in files.items():
            save(make_file(), model)
            share = (measure([options.tool, "info", str(model), *common])[1] - idle) / (model.stat().st_size / 2**20)
            print(f"{title:24}loading peaks at {share:.2f} times the file")
            missed |= share > 1.3
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
