"""The graphs that operators.c and tiling.c run. Each case is some nodes that lead from x to y."""

import numpy as np
from graphs import kernel, normal, statistics

WEIGHTS = {
    "w": kernel(4, 4),
    "w2": kernel(4, 4, seed=1),
    "w8": kernel(4, 8, 1),
    "wt": kernel(4, 2, 2),
    "b": normal(4),
    "per_channel": normal(4, 1, 1),
    "per_column": normal(6),
    "m": normal(6, 6, scale=0.4),
    **statistics(4),
    **{"zero": 0.0, "half": 0.5, "one": 1.0, "two": 2.0, "three": 3.0, "six": 6.0, "root2": 2**0.5},
    **{"cubic": 0.044715, "tanh_scale": (2 / np.pi) ** 0.5},
    **{"n0": 0, "n1": 1, "n2": 2, "n3": 3, "n6": 6, "i0": [0], "i1": [1], "i2": [2], "i3": [3], "last": [-1]},
    **{"far": [99], "before": [-99], "back": [-2], "rows": [16, 6], "keep": [0, -1, 3], "sides": [2, 3]},
    **{"sizes": [3, 9], "parts": [2, 4], "wide": [2, 1, 1, 1], "repeats": [1, 1, 1, 2], "pads": [1, 2, 2, -1]},
    **{"twice": [1.0, 1.0, 2.0, 2.0], "roi": [0.1, -0.2, 0.9, 0.7], "pairs": [[0, 1], [0, 3]]},
    **{"picks": [[3, -1], [0, 2]], "grouped": [1, 2, 2, 4, 6], "whole": [1, 4, 4, 6]},
}
NORM = "gain, shift, mean, variance"
SAME = "<pads = [1, 1, 1, 1]>"
CONV = f"c = Conv {SAME} (x, w, b)"
LINEAR = "p = MatMul(x, m) c = Add(p, per_column)"
INTEGERS = "s = Mul(x, six) k = Cast <to = 7> (s)"

ELEMENTWISE = {
    "unary": "a = Abs(x) r = Sqrt(a) e = Exp(r) l = Log(e) s = Sin(l) c = Cos(s) y = Reciprocal(c)",
    "rounding": "f = Floor(x) c = Ceil(x) r = Round(x) s = Sign(x) y = Sum(f, c, r, s)",
    "mean": "y = Mean(x, per_column, per_channel)",
    "min and max": "a = Min(x, per_column, one) y = Max(a, per_channel)",
    "mod": f"{INTEGERS} y = Mod(k, n3)",
    "fmod": "y = Mod <fmod = 1> (x, half)",
    "square": "y = Pow(x, two)",
    "power": "y = Pow(two, x)",
    "infinities": "r = Div(x, zero) p = IsInf <detect_negative = 0> (r) n = IsNaN(r) y = Or(p, n)",
    "negative infinity": "r = Div(x, zero) y = IsInf <detect_positive = 0> (r)",
    "logic": "a = Less(x, one) b_ = GreaterOrEqual(x, zero) c = Xor(a, b_) n = Not(c) y = Where(n, x, per_column)",
    "bits": f"{INTEGERS} a = BitwiseAnd(k, n6) n = BitwiseNot(k) y = BitwiseXor(a, n)",
    "activations": "e = Elu <alpha = 0.5> (x) s = Selu(e) m_ = Mish(s) h = HardSwish(m_) y = Softplus(h)",
    "gelu": 'g = Gelu(x) y = Gelu <approximate = "tanh"> (g)',
    "swish": "s = Swish(x) y = Swish <alpha = 0.5> (s)",
    "clip above": "y = Clip(x, , half)",
    "clip by a tensor": "t = ReduceMean <keepdims = 0> (x) y = Clip(x, t)",
    "cast like": "y = CastLike(x, n0)",
    "upper triangle": "y = Trilu(x, n1)",
    "lower triangle": "y = Trilu <upper = 0> (x)",
    "constants": """f = Constant <value_float = 1.5> () i = Constant <value_ints = [2, 1, 1, 1]> ()
                    t = Constant <value = float[6] {1, 2, 3, 4, 5, 6}> () e = Expand(t, i) y = Mul(e, f)""",
    "constant of shape": "s = Shape <start = -2> (x) c = ConstantOfShape <value = float[1] {2.5}> (s) y = Add(x, c)",
    "zeros of shape": "y = ConstantOfShape(sides)",
    "integer range": "n = Size(x) y = Range(n2, n, n6)",
    "float range": "d = Neg(half) y = Range(three, zero, d)",
}

MOVEMENT = {
    "reshape": "y = Reshape(x, keep)",
    "flatten": "y = Flatten <axis = -1> (x)",
    "squeeze": "s = Squeeze(x) u = Unsqueeze(s, sides) y = Squeeze(u, i2)",
    "transpose": "t = Transpose(x) y = Reshape(t, rows)",
    "expand": "y = Expand(x, wide)",
    "slice": "y = Slice(x, i1, far, last, i2)",
    "slice backwards": "y = Slice(x, far, before, i2, back)",
    "split by sizes": "a, y = Split <axis = 3> (x, parts)",
    "split evenly": "a, b_, y = Split <axis = -1, num_outputs = 3> (x)",
    "split and rejoin": "a, b_ = Split <axis = 3> (x, parts) y = Concat <axis = 3> (a, b_, a)",
    "dropout": "d, mask = Dropout(x, half) y = Where(mask, d, one)",
    "tile": "y = Tile(x, repeats)",
    "constant pad": "p = Abs(pads) y = Pad(x, p, half, sides)",
    "reflecting pad": 'p = Abs(pads) y = Pad <mode = "reflect"> (x, p, , sides)',
    "centre crop and pad": "y = CenterCropPad <axes = [2, 3]> (x, sizes)",
    "depth to space": 'y = DepthToSpace <blocksize = 2, mode = "CRD"> (x)',
    "space to depth": "y = SpaceToDepth <blocksize = 2> (x)",
    "linear resize": 'y = Resize <mode = "linear", axes = [2, 3]> (x, , , sizes)',
    "cubic resize": 'y = Resize <mode = "cubic", cubic_coeff_a = -0.5, exclude_outside = 1> (x, , twice)',
    "crop and resize": """y = Resize <mode = "linear", axes = [2, 3], extrapolation_value = 9.0,
                          coordinate_transformation_mode = "tf_crop_and_resize"> (x, roi, , sizes)""",
    "gather": "y = Gather <axis = 3> (x, picks)",
    "gather one": "y = Gather <axis = 2> (x, last)",
    "gather elements": "i = ArgMin <axis = 3> (x) y = GatherElements <axis = 3> (x, i)",
    "gather nd": "y = GatherND(x, pairs)",
    "scatter": 'u = GatherND(x, pairs) y = ScatterND <reduction = "mul"> (x, pairs, u)',
}

LAYERS = {
    "sum": "y = ReduceSum <keepdims = 0> (x, sides)",
    "float64 sum": "d = Cast <to = 11> (x) e = Exp(d) s = ReduceSum(e, sides) y = Log(s)",
    "arg-max": "y = ArgMax <axis = 1, keepdims = 0, select_last_index = 1> (x)",
    "cumulative sum": "y = CumSum <exclusive = 1, reverse = 1> (x, n3)",
    "top-k": "y, i = TopK(x, i3)",
    "top-k indices": "v, y = TopK <largest = 0> (x, i2)",
    "log-softmax": "y = LogSoftmax <axis = 1> (x)",
    "layer norm": "n, mu, inverse = LayerNormalization <axis = 2> (x, per_column) y = Sum(n, mu, inverse)",
    "RMS norm": "y = RMSNormalization(x, per_column)",
    "group norm": "y = GroupNormalization <num_groups = 2> (x, gain, shift)",
    "instance norm": "y = InstanceNormalization(x, gain, shift)",
    "batch norm": f"y = BatchNormalization(x, {NORM})",
    "same padding": 'y = Conv <auto_pad = "SAME_LOWER", strides = [2, 2]> (x, w)',
    "computed weights": "t = ReduceMean(x) k = Mul(w, t) y = Conv(x, k)",
    "transposed convolution": "y = ConvTranspose <strides = [2, 1]> (x, wt)",
    "gemm": "r = Reshape(x, rows) y = Gemm <transB = 1, alpha = 0.5, beta = 2.0> (r, m, per_column)",
    "average pool": f"y = AveragePool {SAME[:-1]}, kernel_shape = [3, 3], count_include_pad = 1> (x)",
    "max pool indices": "v, y = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x)",
    "fused batch norm": f"c = Conv(x, w2) n = BatchNormalization(c, {NORM}) y = Clip(n, zero, six)",
    "fused bias and prelu": "c = Conv(x, w) a = Add(c, per_channel) y = PRelu(a, per_channel)",
    "fused residual": f"{CONV} s = Sigmoid(c) t = Mul(s, c) y = Add(x, t)",
    "fused hard swish": f"{CONV} s = HardSigmoid <alpha = 0.16666667> (c) y = Mul(c, s)",
    "fused gelu": f"{LINEAR} d = Div(c, root2) e = Erf(d) s = Add(e, one) t = Mul(c, s) y = Mul(t, half)",
    "fused tanh gelu": f"""{LINEAR} h = Mul(c, half) q = Pow(c, three) k = Mul(q, cubic) s = Add(c, k)
                           u = Mul(s, tanh_scale) t = Tanh(u) g = Add(t, one) y = Mul(h, g)""",
    "concat in place": f"{CONV} d = Conv {SAME} (c, w2) j = Concat <axis = 1> (c, d) y = Conv(j, w8)",
    "channel shuffle": f"""{CONV} g = Reshape(c, grouped) t = Transpose <perm = [0, 2, 1, 3, 4]> (g)
                           r = Reshape(t, whole) y = Conv(r, w2)""",
    "convolution of planes": "r = Relu(x) y = Conv(r, w)",
    "attention heads": f"{LINEAR} t = Transpose <perm = [0, 2, 1, 3]> (c) r = Reshape(t, rows) y = Relu(r)",
}

OPSET_9 = {
    "clip": "y = Clip <min = -0.5, max = 0.5> (x)",
    "slice": "y = Slice <starts = [1], ends = [3], axes = [3]> (x)",
    "pad": "y = Pad <pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 0.5> (x)",
    "upsample": "y = Upsample(x, twice)",
    "unsqueeze": "y = Unsqueeze <axes = [1]> (x)",
    "split": "a, y = Split <axis = 3, split = [2, 4]> (x)",
    "mean": "y = ReduceMean <axes = [3], keepdims = 0> (x)",
}

# Each treats the rows of x, axis 2, locally.
LOCAL = {
    "strided convolution": 'y = Conv <auto_pad = "SAME_UPPER", strides = [2, 1]> (x, w)',
    "dilated convolution": "y = Conv <dilations = [2, 1], pads = [1, 0, 3, 0]> (x, w)",
    "transposed convolution": "y = ConvTranspose <strides = [2, 1], pads = [1, 0, 0, 0]> (x, wt)",
    "pool": 'y = MaxPool <kernel_shape = [4, 1], auto_pad = "SAME_LOWER"> (x)',
    "pad": 'p = Abs(pads) y = Pad <mode = "reflect"> (x, p, , sides)',
    "blocks": "d = DepthToSpace <blocksize = 2> (x) c = Relu(d) y = SpaceToDepth <blocksize = 2> (c)",
    "resize": 'y = Resize <mode = "cubic"> (x, , twice)',
    "product": "t = Transpose <perm = [0, 2, 1, 3]> (x) y = MatMul(t, m)",
    "rows": """s = Softmax <axis = 1> (x) l = LayerNormalization(s, per_column) r = RMSNormalization(l, per_column)
               c = CumSum(r, n3) y = ReduceSum <keepdims = 0> (c, i1)""",
    "ranks": "v, i = TopK(x, i3) y = ArgMin <axis = 1> (v)",
    "movement": """t = Tile(x, repeats) j = Concat <axis = 3> (t, x) u = Unsqueeze(j, i1)
                   y = Gather <axis = 2> (u, picks)""",
}

# The nodes of models that load, but that no run of x can succeed with.
UNRUNNABLE = {
    "axis": "y = Softmax <axis = 4> (x)",
    "reshape": "y = Reshape(x, sizes)",
    "slice": "y = Slice(x, i0, i1, i0, i0)",
    "split": "a, y = Split <axis = 2> (x, parts)",
    "gather": "y = Gather <axis = 1> (x, far)",
    "pad": "y = Pad(x, sides)",
    "concat": "k = Cast <to = 7> (x) y = Concat <axis = 0> (x, k)",
    "kernel": "y = Conv <kernel_shape = [2, 2]> (x, w)",
    "range": "y = Range(zero, one, zero)",
}

# And of those that do not load.
UNLOADABLE = {
    "unsupported": 'a = Celu(x) c = com.example.Magic(a) r = Relu <slope = 2> (c) y = Pad <mode = "mirror"> (r, pads)',
    "complex": "y = Cast <to = 14> (x)",
    "cycle": "a = Relu(y) y = Add(a, x)",
    "ghost": "y = Add(x, ghost)",
    "twice": "y = Relu(x) y = Neg(x)",
    "arity": "y = Add(x)",
}

# And of those that run whole, but not in pieces.
UNCUTTABLE = {
    "global": "g = GlobalAveragePool(x) s = Softmax <axis = 1> (g) y = Mul(x, s)",
    "sized": "n = Size(x) f = Cast <to = 1> (n) y = Div(x, f)",
}
