"""ONNX Runtime's sessions, with dlprim and without."""

from pathlib import Path

import onnxruntime as ort
from graphs import assert_close

ON_HOST, ON_DEVICE = "DlprimExecutionProvider", "DlprimOpenCLExecutionProvider"
WAYS = {"cpu": (ON_HOST, "cpu"), "opencl": (ON_HOST, "opencl"), "device memory": (ON_DEVICE, "opencl")}


def open_session(model, way="cpu", log_level=3, replaced=None, **settings):
    provider, device = WAYS[way]
    options = ort.SessionOptions()
    options.log_severity_level = log_level
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    for name, value in (replaced or {}).items():
        options.add_initializer(name, value)
    offered = [d for d in ort.get_ep_devices() if d.ep_name == provider]
    options.add_provider_for_devices(offered, {"device": device} | settings)
    source = model if isinstance(model, Path) else model.SerializeToString()
    return ort.InferenceSession(source, options, enable_fallback=False)


def open_plain(model):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def division(session):
    """The operators of each of dlprim's parts, and those that are left to ONNX Runtime."""
    parts, left = [], []
    for group in session.get_provider_graph_assignment_info():
        operators = sorted(node.op_type for node in group.get_nodes())
        if group.ep_name in (ON_HOST, ON_DEVICE):
            parts.append(operators)
        else:
            left += operators
    return parts, sorted(left)


def check(model, inputs, way="cpu", **settings):
    """Compares the results with ONNX Runtime's own, and gives the division."""
    session = open_session(model, way, **settings)
    assert_close(session.run(None, inputs), open_plain(model).run(None, inputs))
    return division(session)
