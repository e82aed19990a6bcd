"""The ways to run a job of wide.py: dlprim's four interfaces, and the peers."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from cases.job import Job
from harness import CORES, Array, RefusedError, Tool
from native import Library

INTERFACES = ("c", "python", "plugin", "tool")
PEERS = ("onnxruntime", "openvino", "numpy", "torch", "cv2")
LAYOUTS = ("dense", "channels-last", "cropped")
PROVIDER = "DlprimExecutionProvider"
TOOL_REPEAT = 20

Timing = tuple[list[Array], float]  # the outputs, and the median milliseconds


def lay_out(array: Array, layout: str) -> Array:
    """The same elements, with the second axis innermost, or with a gap after each row. A matrix is transposed."""
    if layout == "dense" or array.ndim < 2:
        return array
    if layout == "cropped":
        return np.concatenate([array, array[..., :1]], -1)[..., :-1]
    axis = min(1, array.ndim - 2)
    return np.moveaxis(np.moveaxis(array, axis, -1).copy(), -1, axis)


def offers(interface: str, job: Job, layout: str) -> bool:
    """Only C and Python take strides, and only C has every public operator."""
    if layout != "dense" and (interface in ("plugin", "tool") or not job.operands or job.operands[0].ndim < 2):
        return False
    return not job.call or {"c": True, "python": bool(job.function), "plugin": False, "tool": bool(job.verb)}[interface]


def session_options() -> Any:
    options = import_module("onnxruntime").SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = CORES, 4
    return options


def open_onnxruntime(model: bytes, feed: dict[str, Array], options: Any = None) -> Callable[[], list[Array]]:
    session = import_module("onnxruntime").InferenceSession(model, options or session_options(), enable_fallback=False)
    return partial(session.run, None, feed)


def open_openvino(model: bytes, feed: dict[str, Array]) -> Callable[[], list[Array]]:
    core = import_module("openvino").Core()
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": CORES}
    request = core.compile_model(core.read_model(model), "CPU", settings).create_infer_request()
    return lambda: list(request.infer(feed, share_inputs=True, share_outputs=True).values())


@dataclass
class Engines:
    tool: Tool
    library: Library
    seconds: float  # for each timing

    def time(self, run: Callable[[], Any]) -> Timing:
        results, times, end = run(), list[float](), time.perf_counter() + self.seconds
        outputs = [np.array(y) for y in (results if isinstance(results, list | tuple) else [results])]
        del results
        while len(times) < 3 or time.perf_counter() < end:
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        return outputs, statistics.median(times) * 1e3

    def dlprim(self, interface: str, job: Job, layout: str) -> Timing:
        feed = {name: lay_out(x, layout) for name, x in job.feed.items()}
        operands = [lay_out(x, layout) for x in job.operands] if job.call else list(feed.values())
        model = b"" if job.call else job.model.SerializeToString()
        if interface == "c":
            return self.library.measure(operands, self.seconds, job.call, job.setup, model)
        if any(x.dtype.name == "bfloat16" for x in job.operands):
            raise RefusedError("NumPy's buffers and files have no bfloat16")
        if interface == "python":
            return self.through_python(job, model, operands, feed)
        return self.through_plugin(model, feed) if interface == "plugin" else self.through_tool(job, model)

    def through_python(self, job: Job, model: bytes, operands: Sequence[Array], feed: dict[str, Array]) -> Timing:
        package, function = import_module("dlprim"), job.function
        try:
            if function:
                return self.time(lambda: function(package, operands[0], self.tool.device))
            session = package.Session(model, self.tool.device)
            return self.time(lambda: session.run(None, feed))
        except package.Error as error:
            raise RefusedError(error) from error

    @cached_property
    def plugin_devices(self) -> list[Any]:
        ort = import_module("onnxruntime")
        ort.register_execution_provider_library("dlprim", str(self.library.build / "libdlprim_onnxruntime.so"))
        return [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER][:1]

    def through_plugin(self, model: bytes, feed: dict[str, Array]) -> Timing:
        options = session_options()
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        options.add_provider_for_devices(self.plugin_devices, {"device": self.tool.device})
        try:
            return self.time(open_onnxruntime(model, feed, options))
        except Exception as error:  # its errors share no other base
            raise RefusedError(error) from error

    def through_tool(self, job: Job, model: bytes) -> Timing:
        repeat, path = f"--repeat={TOOL_REPEAT}", Path(self.library.scratch, "model.onnx")
        try:
            if job.verb:
                outputs, report = self.tool.run_pieces(job.verb[0], job.operands[0], [*job.verb[1:], repeat])
            else:
                path.write_bytes(model)
                outputs, report = self.tool.run_model(path, job.feed, [repeat])
        except SystemExit as error:
            raise RefusedError(error) from error
        return outputs, report["median_ms"]

    def peer(self, name: str, job: Job) -> Timing | None:
        """None if it cannot do the job. It always gets dense operands."""
        runs_model = name in ("onnxruntime", "openvino")
        if not (job.model if runs_model else name in job.peers):
            return None
        module = import_module(name)
        try:
            if name == "onnxruntime":
                return self.time(open_onnxruntime(job.model.SerializeToString(), dict(job.feed)))
            if name == "openvino":
                return self.time(open_openvino(job.model.SerializeToString(), dict(job.feed)))
            operands = [module.from_numpy(x) for x in job.operands] if name == "torch" else job.operands
            return self.time(lambda: job.peers[name](module, *operands))
        except Exception:  # each peer refuses a type in its own way
            return None
