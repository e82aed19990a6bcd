#!/usr/bin/env python3
"""Write the models in files/, for the tests that run without the onnx package. No weight is trained."""

from pathlib import Path

import numpy as np
import onnx
import operator_cases as cases
from graphs import as_weight, build, evaluate, kernel, normal, save, statistics

FILES = Path(__file__).parent / "files"
PADDED = "pads = [1, 1, 1, 1]"


def affine():
    """Exact in float32 for small integers."""
    text = """(float[batch, 3] x, float[3] shift) => (float[batch, 3] y, float[batch] total) {
        scaled = Mul(x, gain)
        y = Add(scaled, shift)
        total = ReduceSum <keepdims = 0> (y, last)
    }"""
    return build(text, gain=[1.0, 2.0, 3.0], last=[1])


def reshape():
    return build("(int32[6] x, int64[2] shape) => (int32[?, ?] y) { t = Reshape(x, shape) y = Transpose(t) }")


def convnet():
    text = f"""(float[batch, 3, height, width] x) => (float[batch, 10] scores, float[batch, 12, ?, ?] features) {{
        c1 = Conv <{PADDED}> (x, w1)
        n1 = BatchNormalization(c1, gain, shift, mean, variance)
        r1 = Relu(n1)
        c2 = Conv <{PADDED}, group = 8> (r1, w2, b2)
        sum = Add(c2, r1)
        pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (sum)
        c3 = Conv(pooled, w3)
        gate = Sigmoid(c3)
        silu = Mul(c3, gate)
        features = Concat <axis = 1> (pooled, silu)
        means = GlobalAveragePool(features)
        flat = Flatten(means)
        scores = Gemm <transB = 1> (flat, w4, b4)
    }}"""
    weights = {"w1": kernel(8, 3), "w2": kernel(8, 1), "w3": kernel(4, 8, 1), "w4": normal(10, 12)}
    return build(text, **weights, b2=normal(8), b4=normal(10), **statistics(8))


def attention():
    text = """(int64[batch, length] ids) => (float[batch, length, 8] y) {
        x = Gather(table, ids)
        q = MatMul(x, wq)
        k = MatMul(x, wk)
        kt = Transpose <perm = [0, 2, 1]> (k)
        scores = MatMul(q, kt)
        weights = Softmax(scores)
        mixed = MatMul(weights, x)
        sum = Add(mixed, x)
        normed = LayerNormalization(sum, gain, shift)
        y = Gelu(normed)
    }"""
    projections = {name: normal(8, 8, scale=0.3, seed=seed) for seed, name in enumerate(("wq", "wk"))}
    return build(text, 20, table=normal(11, 8), gain=normal(8), shift=normal(8, seed=1), **projections)


def colours():
    """A classifier. Its scores are minus the distance from the picture's mean to each colour in colours.txt."""
    text = """(float[batch, 3, 224, 224] picture) => (float[batch, 6] scores) {
        mean = ReduceMean <axes = [2, 3], keepdims = 0> (picture)
        row = Unsqueeze(mean, one)
        offsets = Sub(row, palette)
        distances = ReduceL2 <axes = [2], keepdims = 0> (offsets)
        scores = Neg(distances)
    }"""
    levels = np.float32([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1], [0, 0, 0]])
    (FILES / "colours.txt").write_text("red\ngreen\nblue\nyellow\nwhite\nblack\n")
    return build(text, one=[1], palette=np.float32((levels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]))


def squares():
    """A detector with YOLOv8's ports. It scores windows of 32 pixels, 4 apart, by how red, green or blue they are."""
    text = """(float[1, 3, 64, 64] images) => (float[1, 7, 81] output0) {
        means = AveragePool <kernel_shape = [32, 32], strides = [4, 4]> (images)
        purity = Conv(means, contrast)
        sharpened = Pow(purity, seven)
        scores = Reshape(sharpened, rows)
        output0 = Concat <axis = 1> (boxes, scores)
    }"""
    y, x = np.mgrid[16:49:4, 16:49:4].reshape(2, -1)
    boxes = np.float32([[x, y, np.full(81, 32), np.full(81, 32)]])
    contrast = np.float32(1.5 * np.eye(3) - 0.5).reshape(3, 3, 1, 1)
    return build(text, contrast=contrast, seven=7.0, rows=[1, 3, 81], boxes=boxes)


def branch():
    text = """(bool flag, int32[n] x) => (int32[?] y) {
        y = If(flag) <
            then_branch = doubled () => (int32[n] a) { a = Add(x, x) },
            else_branch = repeated () => (int32[?] b) { b = Concat <axis = 0> (x, x) }>
    }"""
    return build(text)


def powers():
    """Doubles x until its sum reaches `limit`, for at most `trips` trips, and also gives x after each."""
    text = """(int64 trips, int32 limit, int32[n] x) => (int32[n] y, int32[?, n] history) {
        y, history = Loop(trips, yes, x) <body = body (int64 i, bool go, int32[2] v) =>
                                                      (bool again, int32[2] w, int32[2] row) {
            w = Mul(v, two)
            row = Identity(w)
            total = ReduceSum <keepdims = 0> (w)
            again = Less(total, limit)
        }>
    }"""
    return build(text, yes=True, two=np.int32(2))


def row_sums():
    """Each trip slices at its own number, and so needs a plan of its own."""
    text = """(int64 trips, int32[n] x) => (int32[1] y) {
        y = Loop(trips, yes, none) <body = body (int64 i, bool go, int32[1] v) => (bool again, int32[1] w) {
            begin = Reshape(i, one)
            end = Add(begin, one)
            row = Slice(x, begin, end)
            w = Add(v, row)
            again = Identity(go)
        }>
    }"""
    return build(text, yes=True, one=[1], none=np.int32([0]))


def flags():
    """One input is small and the other may be."""
    text = "(int32[3] few, int32[n] many) => (int64[1, ?] a, int64[1, ?] b) { a = NonZero(few) b = NonZero(many) }"
    return build(text)


def carried():
    text = """(float[3] x) => (float[2, 3] rows) {
        y, rows = Loop(two, yes, x) <body = body (int64 i, bool go, float[3] v) => (bool go, float[3] w, float[3] v) {
            w = Neg(v)
        }>
    }"""
    return build(text, two=2, yes=True)


def positives():
    text = """(int32[rows, columns] x) => (int32[2, ?] places, int32[?] values) {
        mask = Greater(x, zero)
        found = NonZero(mask)
        places = Cast <to = 6> (found)
        pairs = Transpose(found)
        values = GatherND(x, pairs)
    }"""
    return build(text, zero=np.int32(0))


def state():
    """A cache that is appended to, one that is overwritten, and a state that is replaced. `scale` can overflow."""
    text = """(float[2, length, 4] past, float[3, 4] ring, float[4] level, int64[count] ids, int64[1, 1] place,
               float[1] scale) => (float[2, ?, 4] present, float[3, 4] new_ring, float[4] new_level, float[4] total) {
        rows = Gather <axis = 1> (table, ids)
        scaled = Mul(rows, scale)
        now = MatMul(scaled, identity)
        present = Concat <axis = 1> (past, now)
        total = ReduceSum <keepdims = 0> (present, both)
        sums = ReduceSum <keepdims = 0> (now, both)
        row = Unsqueeze(sums, first)
        new_ring = ScatterND(ring, place, row)
        new_level = Add(level, sums)
    }"""
    table = np.arange(2 * 5 * 4, dtype="float32").reshape(2, 5, 4)
    return build(text, table=table, identity=np.eye(4, dtype="float32"), both=[0, 1], first=[0])


def handed_on():
    """The old ring is still read, by way of a branch, after the new one is written."""
    text = """(float[3] ring, int64[1, 1] place, bool flag) => (float[3] new_ring, float[3] change) {
        old = If(flag) <then_branch = a () => (float[3] ring) {}, else_branch = b () => (float[3] n) { n = Neg(ring) }>
        new_ring = ScatterND(ring, place, seven)
        change = Sub(new_ring, old)
    }"""
    return build(text, seven=[7.0])


def patterned(*shape):
    """As patterned_tensor in models.h."""
    return np.float32(np.arange(np.prod(shape)) * 7 % 23 / 8 - 1).reshape(shape)


def with_weights(model):
    """Adds those of the cases' weights that the model reads."""
    read = {name for node in model.graph.node for name in node.input}
    weights = (onnx.numpy_helper.from_array(as_weight(v), name) for name, v in cases.WEIGHTS.items() if name in read)
    model.graph.initializer.extend(weights)
    return model


def side_by_side(bodies, opset=24, height="4"):
    """One model with a float32 output for each case, which has the case's name."""
    model = build(f"(float[1, 4, {height}, 6] x) => () {{}}", opset)
    for number, (name, body) in enumerate(bodies.items()):
        nodes = build(f"() => () {{ {body} result = Cast <to = 1> (y) }}").graph.node
        own = {output: f"{output}{number}'" for node in nodes for output in node.output} | {"result": name}
        for node in nodes:
            node.input[:] = [own.get(value, value) for value in node.input]
            node.output[:] = [own[value] for value in node.output]
        model.graph.node.extend(nodes)
        model.graph.output.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    return with_weights(model)


def write_operators(name, bodies, opset=24):
    """The model declares the shapes that the evaluator gave."""
    model, x = side_by_side(bodies, opset), patterned(1, 4, 4, 6)
    for port, result in zip(model.graph.output, evaluate(model, x=x), strict=True):
        port.CopyFrom(onnx.helper.make_tensor_value_info(port.name, onnx.TensorProto.FLOAT, result.shape))
    save(model, FILES / f"{name}.onnx")
    record(name, model, x=x)


def external(**entries):
    """y = x + w, where w is 1, 2, 3 after a header of 4 bytes in external.bin."""
    model = build("(float[3] x) => (float[3] y) { y = Add(x, w) }")
    weights = model.graph.initializer.add(name="w", data_type=onnx.TensorProto.FLOAT, dims=[3])
    weights.data_location = onnx.TensorProto.EXTERNAL
    for key, value in ({"location": "external.bin", "offset": "4"} | entries).items():
        weights.external_data.add(key=key, value=value)
    return model


def write_refused():
    folder = FILES / "refused"
    folder.mkdir(exist_ok=True)
    for name, body in (cases.UNRUNNABLE | cases.UNLOADABLE | cases.UNCUTTABLE).items():
        model = build(f"(float[1, 4, height, 6] x) => (float[] y) {{ {body} }}", 18)
        save(with_weights(model), folder / f"{name}.onnx")
    save(external(location="../external.bin"), folder / "outside.onnx")
    save(external(offset="four"), folder / "offset.onnx")
    save(external(offset="8"), folder / "short.onnx")


def record(name, model, **inputs):
    """Every output's values, in order, as little-endian float32."""
    values = np.concatenate([output.ravel() for output in evaluate(model, **inputs)])
    values.astype("<f4").tofile(FILES / f"{name}.f32")


def main():
    np.seterr(divide="ignore", invalid="ignore")  # two cases make infinities
    straight = affine, reshape, convnet, attention, colours, squares, external
    for make in *straight, branch, powers, row_sums, flags, carried, positives, state, handed_on:
        save(make(), FILES / f"{make.__name__}.onnx")
    # api.c makes the same inputs.
    record("convnet", convnet(), x=patterned(2, 3, 10, 14))
    record("attention", attention(), ids=np.arange(2 * 5).reshape(2, 5) * 7 % 11)
    np.array([0, 1, 2, 3], "<f4").tofile(FILES / "external.bin")
    (FILES / "retrained").mkdir(exist_ok=True)
    np.array([0, 1, 2, 4], "<f4").tofile(FILES / "retrained" / "external.bin")
    write_operators("elementwise", cases.ELEMENTWISE)
    write_operators("movement", cases.MOVEMENT)
    write_operators("layers", cases.LAYERS)
    write_operators("opset9", cases.OPSET_9, 9)
    save(side_by_side(cases.LOCAL, height="height"), FILES / "local.onnx")
    write_refused()


if __name__ == "__main__":
    main()
