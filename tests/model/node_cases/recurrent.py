"""RNN, GRU and LSTM."""

from dataclasses import replace

import numpy as np
from graphs import normal
from nodes import node, onnx_runtime

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def batch_first(case):
    """ONNX Runtime has only the other layout."""
    inputs = [array.swapaxes(0, 1) if place in (0, 5, 6) else array for place, array in enumerate(case.inputs)]
    y, *states = onnx_runtime(replace(case, inputs=inputs).with_attributes(layout=0))
    return y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)


def layer(op, steps=6, batch=3, hidden=5, lengths=None, operands=7, **attributes):
    sides = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = GATES[op] * hidden
    order = (1, 0, 2) if attributes.get("layout") else (0, 1, 2)
    inputs = [
        normal(steps, batch, 4).transpose(order).copy(),
        normal(sides, rows, 4, scale=0.5),
        normal(sides, rows, hidden, scale=0.7 * hidden**-0.5, seed=1),
        normal(sides, 2 * rows, scale=0.3),
        None if lengths is None else np.int32(lengths),
        *(normal(sides, batch, hidden, seed=seed).transpose(order).copy() for seed in (2, 3)),
        normal(sides, 3 * hidden, seed=4),
    ]
    count = operands if op == "LSTM" else min(operands, 6)
    return node(op, *inputs[:count], outputs=2 + (op == "LSTM"), hidden_size=hidden, **attributes)


def cases():
    both = {"direction": "bidirectional"}
    for op, functions in ("RNN", 1), ("GRU", 2), ("LSTM", 3):
        usual = {"linear_before_reset": 1} if op == "GRU" else {}
        least = int(op == "RNN")  # ONNX Runtime's RNN leaves the state of an empty item unwritten
        yield "bare", layer(op, operands=3, **usual)
        yield "reverse", layer(op, lengths=[6, 1, 4], direction="reverse", **usual)
        yield "lengths", layer(op, lengths=[2, 6, least], hidden=19, **both, **usual)
        yield "layout", layer(op, layout=1, oracle=batch_first, **both, **usual)
        yield "clip", layer(op, lengths=[3, least, 5], clip=0.6, **both, **usual)
        yield "clip reverse", layer(op, lengths=[3, 6, 5], clip=0.6, direction="reverse")
        yield "wide", layer(op, steps=3, batch=2, hidden=520, **usual)
        yield "long", layer(op, steps=1500, batch=1, **usual)
        yield "long and unusual", layer(op, steps=1500, batch=1, clip=3.0)
        yield "last state", replace(layer(op, **usual), outputs=(1,))
        names = ["HardSigmoid", "Softsign", "LeakyRelu"][:functions] + ["Sigmoid", "ScaledTanh", "Elu"][-functions:]
        settings = {"activation_alpha": [0.3, 0.2, 0.8, 0.6], "activation_beta": [0.4, 0.9]}
        yield "activations", layer(op, activations=names, **settings, **both)
    yield "Relu", layer("RNN", activations=["Relu"])
    yield "Affine", layer("RNN", activations=["Affine"], activation_alpha=[0.5], activation_beta=[0.1])
    yield "Softplus", layer("GRU", activations=["Sigmoid", "Softplus"])
    yield "reset first", layer("GRU", lengths=[6, 1, 4], **both)
    yield "peepholes", layer("LSTM", lengths=[6, 1, 4], operands=8, **both)
    yield "peepholes and clip", layer("LSTM", operands=8, clip=0.5)
    yield "coupled", layer("LSTM", input_forget=1)
    yield "large batch", layer("LSTM", steps=2, batch=140, hidden=128)
