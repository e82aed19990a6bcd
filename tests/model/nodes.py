"""Models of one node, and the answers of engines that share nothing with dlprim."""

from dataclasses import dataclass, field, replace

import numpy as np
import onnx
import onnxruntime
from graphs import as_weight, evaluate

onnxruntime.set_default_logger_severity(4)


def run_onnx_runtime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def onnx_runtime(case):
    return run_onnx_runtime(*case.build())


def onnx_reference(case):
    model, inputs = case.build()
    return evaluate(model, **inputs)


def is_float(array):
    return array is not None and array.dtype.kind == "f"


@dataclass
class Node:
    op: str  # after its domain, unless that is ONNX's own
    inputs: list  # None where one is absent
    attributes: dict = field(default_factory=dict)
    outputs: tuple = (0,)  # the places of those that are read
    opset: int = 22
    oracle: object = onnx_runtime
    tolerance: float = 2e-5

    def build(self, first_weight=99):
        """The model and its inputs. The operands from `first_weight` on are in the file."""
        domain, _, op = self.op.rpartition(".")
        names = ["" if array is None else f"x{i}" for i, array in enumerate(self.inputs)]
        results = [f"y{i}" if i in self.outputs else "" for i in range(max(self.outputs) + 1)]
        graph = onnx.GraphProto(name="g", output=[onnx.ValueInfoProto(name=name) for name in results if name])
        graph.node.append(onnx.helper.make_node(op, names, results, domain=domain, **self.attributes))
        inputs = {}
        for place, (name, array) in enumerate(zip(names, self.inputs, strict=True)):
            if name and place >= first_weight:
                graph.initializer.append(onnx.numpy_helper.from_array(array, name))
            elif name:
                dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
                graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, array.shape))
                inputs[name] = array
        opsets = [onnx.helper.make_opsetid("", self.opset), onnx.helper.make_opsetid("com.microsoft", 1)]
        return onnx.helper.make_model(graph, ir_version=10, opset_imports=opsets), inputs

    def answers(self):
        return [np.asarray(answer) for answer in self.oracle(self)]

    def with_floats(self, dtype):
        return replace(self, inputs=[array.astype(dtype) if is_float(array) else array for array in self.inputs])

    def with_input(self, place, array):
        return replace(self, inputs=[*self.inputs[:place], array, *self.inputs[place + 1 :]])

    def with_attributes(self, **changes):
        """None removes one."""
        return replace(self, attributes={**self.attributes, **changes})


def node(op, *inputs, outputs=1, **settings):
    """`outputs` is a count or a tuple of places. Each setting is a field of Node, or else an attribute."""
    fields = {name: settings.pop(name) for name in ("opset", "oracle", "tolerance") if name in settings}
    arrays = [None if value is None else as_weight(value) for value in inputs]
    return Node(op, arrays, settings, tuple(range(outputs)) if isinstance(outputs, int) else outputs, **fields)


def integers(low, high, *shape, dtype="int64", seed=0):
    return np.random.default_rng([seed, *shape]).integers(low, high, shape).astype(dtype)


def uniform(low, high, *shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape).astype("float32")
