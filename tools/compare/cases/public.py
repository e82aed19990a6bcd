"""The operators of the C API. Most have a model that does the same, which gives them ONNX Runtime as a peer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from harness import Array
from onnx import TensorProto

from cases import standard
from cases.job import (
    BOOL,
    BYTES,
    FLOAT32,
    FLOATS,
    LAYER_TYPES,
    NUMBERS,
    TYPES,
    Case,
    Cases,
    Constant,
    Draw,
    Job,
    Recipe,
    graph,
    ints,
    node,
    on_maps,
    on_matrix,
    on_several,
    reals,
)
from cases.standard import step

NETWORK_SIDE = 640
BORDER = 114


def twin(
    name: str,
    types: Sequence[str],
    arguments: str,
    job: Callable[[Draw], Job],
    torch: Callable[..., Any] | None = None,
) -> Case:
    """The function that the name starts with, called with the context and these arguments."""
    call = f"{name.partition('/')[0]}(context, {arguments})"
    return Case(name, types, lambda d: job(d).but(call=call, peers={"torch": torch} if torch else {}))


def of(recipe: Recipe, *arguments: Any, **options: Any) -> Callable[[Draw], Job]:
    return lambda d: recipe(d, *arguments, **options)


def slicing(d: Draw, text: str, flip: Callable[..., Any] | None = None) -> Job:
    x = d.picture()
    index = tuple(slice(*(int(n) if n else None for n in axis.split(":"))) for axis in text.split(","))
    peers: dict[str, Callable[..., Any]] = {"numpy": lambda _, x: x[index].copy()}
    peers |= {"cv2": flip} if flip else {"torch": lambda _, x: x[index].clone()}
    parse = f'dlp_slice_params params; dlp_slice_parse("{text}", &params);'
    return Job([x], read_bytes=x[index].nbytes, peers=peers, verb=["slice", f"--index={text}"]).but(
        setup=parse,
        call="dlp_slice(context, x, &params, y)",
        function=lambda dlprim, x, device: dlprim.slice(x, index, device=device),
    )


def crop(d: Draw) -> Job:
    x = d.picture()
    height, width = x.shape[1] // 2, x.shape[2] // 2
    return Job(
        [x],
        read_bytes=x.nbytes // 4,
        call="dlp_crop(context, x, &(dlp_crop_params){.shape = DLP_INTS(1, DIM(1) / 2, DIM(2) / 2, 3), "
        ".offsets = DLP_INTS(0, 1, 3, 0)}, y)",
        function=lambda dlprim, x, device: dlprim.crop(x, (1, height, width, 3), (0, 1, 3, 0), device=device),
        verb=["crop", f"--shape=1,{height},{width},3", "--offsets=0,1,3,0"],
        peers={"numpy": lambda _, x: x[:, 1 : 1 + height, 3 : 3 + width].copy()},
    )


def split(d: Draw) -> Job:
    return node("Split", d.picture(), outputs=2, axis=2, num_outputs=2).but(
        call="dlp_split(context, x, &(dlp_split_params){.axis = 2, .count = 2}, y)",
        function=lambda dlprim, x, device: dlprim.split(x, 2, 2, device=device),
        verb=["split", "--axis=2", "--ratio=1,1"],
    )


def split_sizes(d: Draw) -> Job:
    return node("Split", d.picture(4), ints(3, 1), outputs=2, axis=3).but(
        call="dlp_split_sizes(context, x, &(dlp_split_sizes_params){3, 2, (int64_t[]){3, 1}}, y)",
        function=lambda dlprim, x, device: dlprim.split_sizes(x, (3, 1), 3, device=device),
    )


def chain(d: Draw) -> Job:
    steps = "{.flip = &(dlp_flip_params){DLP_INTS(2)}}, {.permute = &(dlp_permute_params){DLP_INTS(0, 3, 1, 2)}}"
    return Job(
        [d.picture()],
        call=f"dlp_chain(context, x, &(dlp_chain_params){{(dlp_chain_step[]){{{steps}}}, 2}}, y)",
        peers={"numpy": lambda _, x: x[:, :, ::-1].transpose(0, 3, 1, 2).copy()},
    )


def broadcast(d: Draw) -> Job:
    x = d.tensor(d.long(100), 1, d.long(600))
    return node("Expand", x, ints(1, 8, 1))


def rearranging() -> Cases:
    yield Case("dlp_slice/alternate", TYPES, of(slicing, ":,::2,::2"))
    yield Case("dlp_slice/channel", TYPES, of(slicing, ":,:,:,1:2"))
    yield Case("dlp_slice/mirror", TYPES, of(slicing, ":,:,::-1", lambda cv2, x: cv2.flip(x[0], 1)))
    yield Case("dlp_slice/bgr", TYPES, of(slicing, ":,:,:,::-1", lambda cv2, x: cv2.cvtColor(x[0], cv2.COLOR_BGR2RGB)))
    yield Case("dlp_crop", TYPES, crop)
    yield Case("dlp_split", TYPES, split)
    yield Case("dlp_split_sizes", TYPES, split_sizes)
    yield Case("dlp_chain", TYPES, chain)
    yield twin("dlp_copy", TYPES, "x, y", of(on_maps, "Identity"), lambda _, x: x.clone())
    yield twin("dlp_concat", TYPES, "x, &(dlp_concat_params){1, 2}, y", of(on_several, "Concat", axis=1))
    yield twin(
        "dlp_flip",
        TYPES,
        "x, &(dlp_flip_params){DLP_INTS(3)}, y",
        of(standard.strided_slice, "Slice", -1, -(2**31), -1),
        lambda _, x: x.flip(3),
    )
    yield twin(
        "dlp_permute",
        TYPES,
        "x, &(dlp_permute_params){DLP_INTS(0, 3, 1, 2)}, y",
        lambda d: node("Transpose", d.picture(), perm=[0, 3, 1, 2]),
        lambda _, x: x.permute(0, 3, 1, 2).contiguous(),
    )
    yield twin("dlp_broadcast", TYPES, "x, &(dlp_broadcast_params){DLP_SHAPE(DIM(0), 8, DIM(2))}, y", broadcast)
    yield twin(
        "dlp_tile", TYPES, "x, &(dlp_tile_params){DLP_INTS(1, 1, 2, 1)}, y", of(on_maps, "Tile", ints(1, 1, 2, 1))
    )
    sides = "DLP_INTS(0, 2, 2, 0)"
    yield twin(
        "dlp_pad",
        TYPES,
        f"x, &(dlp_pad_params){{{sides}, {sides}, DLP_PAD_EDGE}}, y",
        lambda d: node("Pad", d.picture(), ints(*[0, 2, 2, 0] * 2), mode="edge"),
    )
    blocks = "x, &(dlp_blocks_params){2, DLP_NCHW}, y"
    yield twin("dlp_depth_to_space", TYPES, blocks, lambda d: node("DepthToSpace", d.maps(12), blocksize=2))
    yield twin("dlp_space_to_depth", TYPES, blocks, of(on_maps, "SpaceToDepth", blocksize=2))


def resize(d: Draw, mode: str, channels: int, quarters: int) -> Job:
    x = d.picture(channels)
    size = x.shape[1] * quarters // 4, x.shape[2] * quarters // 4
    params = f"DIM(1) * {quarters} / 4, DIM(2) * {quarters} / 4, .match = DLP_MATCH_OPENCV"
    return Job(
        [x],
        read_bytes=x.nbytes * min(quarters, 4) // 4 if mode == "nearest" else None,
        call=f"dlp_resize(context, x, &(dlp_resize_params){{{params}, .mode = DLP_RESIZE_{mode.upper()}}}, y)",
        function=lambda dlprim, x, device: dlprim.resize(x, size, mode=mode, match="opencv", device=device),
        verb=["resize", f"--size={size[0]}x{size[1]}", f"--mode={mode}", "--match=opencv"],
        peers={"cv2": lambda cv2, x: cv2.resize(x[0], size[::-1], interpolation=getattr(cv2, f"INTER_{mode.upper()}"))},
    )


def preprocess(d: Draw, pixels: str) -> Job:
    """A frame of about 720p, letterboxed."""
    side = 32 if d.size == "tiny" else NETWORK_SIDE
    factor = d.long(40)
    height, width = 18 * factor, 32 * factor
    frame = d.between(
        0, 255, *{"rgb": (height, width, 3), "yuyv": (height, width, 2)}.get(pixels, (height * 3 // 2, width))
    )
    rows = side * 9 // 16

    def opencv(cv2: Any, frame: Array) -> Array:
        rgb = frame if pixels == "rgb" else cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2RGB_{pixels.upper()}"))
        margins = (side - rows) // 2, (side - rows) // 2, 0, 0
        boxed = cv2.copyMakeBorder(cv2.resize(rgb, (side, rows)), *margins, cv2.BORDER_CONSTANT, value=[BORDER] * 3)
        return cv2.dnn.blobFromImage(boxed, 1 / 255)

    params = (
        f"{side}, {side}, DLP_PIXELS_{pixels.upper()}, .letterbox = true, .border = {{{BORDER}, {BORDER}, {BORDER}}}"
    )
    options = {"pixels": pixels, "letterbox": True, "border": BORDER}
    return Job(
        [frame],
        read_bytes=frame.nbytes * min(height, 2 * rows) // height,
        call=f"dlp_preprocess(context, x, &(dlp_preprocess_params){{{params}}}, y)",
        function=lambda dlprim, x, device: dlprim.preprocess(x, (side, side), device=device, **options),
        verb=["preprocess", f"--size={side}x{side}", f"--letterbox={BORDER}", f"--pixels={pixels}"],
        peers={"cv2": opencv},
    )


def resizing() -> Cases:
    for mode in "nearest", "linear", "cubic":
        for picture, channels in ("grey", 1), ("rgb", 3):
            for change, quarters in ("half", 2), ("down", 3), ("up", 6):
                yield Case(
                    f"dlp_resize/{mode}-{picture}-{change}",
                    (*LAYER_TYPES, "uint8"),
                    of(resize, mode, channels, quarters),
                )
    params = "DLP_INTS(2, 3), DLP_INTS(3 * DIM(2), 3 * DIM(3)), .mode = DLP_RESIZE_LINEAR"
    yield twin(
        "dlp_resize_axes",
        LAYER_TYPES,
        f"x, &(dlp_resize_axes_params){{{params}}}, y",
        of(on_maps, "Resize", None, reals(1, 1, 3, 3), mode="linear"),
    )


def preprocessing() -> Cases:
    for pixels in "rgb", "nv12", "i420", "yuyv":
        yield Case(f"dlp_preprocess/{pixels}", ("uint8",), of(preprocess, pixels))


def evaluate(d: Draw) -> Job:
    x = d.maps()
    terms = "dlp_term a = dlp_term_input(&e, 0), b = dlp_term_input(&e, 1);"
    terms += "dlp_term_binary(&e, DLP_OP_MAX, dlp_term_binary(&e, DLP_OP_SUB, a, b), b);"
    return graph([step("Sub", "x0 x1", "t"), step("Max", "t x1", "y")], [x, d.like(x)]).but(
        setup=f"dlp_expression e = {{0}}; {terms}", call="dlp_evaluate(context, x, 2, &e, y)"
    )


def mapping() -> Cases:
    """The family `elementwise` has the other operations."""
    yield twin("dlp_unary/abs", NUMBERS, "x, DLP_OP_ABS, y", of(on_maps, "Abs"), lambda _, x: x.abs())
    yield twin("dlp_unary/exp", FLOATS, "x, DLP_OP_EXP, y", of(on_maps, "Exp"), lambda _, x: x.exp())
    yield twin("dlp_binary/add", NUMBERS, "x, x + 1, DLP_OP_ADD, y", of(on_several, "Add"), lambda _, a, b: a + b)
    yield twin("dlp_binary/and", BOOL, "x, x + 1, DLP_OP_AND, y", of(on_several, "And"), lambda _, a, b: a & b)
    yield twin(
        "dlp_select", TYPES, "x, x + 1, x + 2, y", of(standard.where, "Where"), lambda torch, *x: torch.where(*x)
    )
    yield twin("dlp_cast", TYPES, "x, DLP_FLOAT64, y", of(on_maps, "Cast", to=TensorProto.DOUBLE))
    yield twin(
        "dlp_activate",
        FLOATS,
        "x, (dlp_activation){DLP_GELU}, y",
        of(on_maps, "Gelu"),
        lambda torch, x: torch.nn.functional.gelu(x),
    )
    yield Case("dlp_evaluate", NUMBERS, evaluate)
    arguments = "x, &(dlp_quantization){x[2].dtype, 0.05F, 50}, y"
    yield twin("dlp_quantize", BYTES, arguments, of(standard.quantize, "QuantizeLinear"))
    yield twin("dlp_dequantize", BYTES, arguments, of(standard.dequantize, "DequantizeLinear"))


def reducing() -> Cases:
    for way, axis in ("rows", 1), ("columns", 0):
        yield from along_axis(way, axis)
    yield twin(
        "dlp_layer_norm",
        LAYER_TYPES,
        "x, &(dlp_layer_norm_params){.scale = x + 1, .bias = x + 2}, y",
        of(standard.norm_of_rows, "LayerNormalization", 2),
        lambda torch, x, scale, bias: torch.layer_norm(x, scale.shape, scale, bias),
    )
    yield twin(
        "dlp_rms_norm",
        LAYER_TYPES,
        "x, &(dlp_rms_norm_params){.scale = x + 1}, y",
        of(standard.norm_of_rows, "RMSNormalization", 1),
    )
    yield twin(
        "dlp_group_norm",
        LAYER_TYPES,
        "x, &(dlp_group_norm_params){8, x + 1, x + 2}, y",
        of(standard.norm_of_maps, "GroupNormalization", 2, num_groups=8),
        lambda torch, x, scale, bias: torch.group_norm(x, 8, scale, bias),
    )
    yield twin(
        "dlp_batch_norm",
        LAYER_TYPES,
        "x, &(dlp_batch_norm_params){x + 3, x + 4, x + 1, x + 2}, y",
        of(standard.norm_of_maps, "BatchNormalization", 4),
    )
    window = "DLP_INTS(2, 2), DLP_INTS(2, 2)"
    for op, name in ("max", "MaxPool"), ("average", "AveragePool"):
        yield twin(
            f"dlp_pool/{op}",
            LAYER_TYPES,
            f"x, &(dlp_pool_params){{DLP_POOL_{op.upper()}, {window}}}, y",
            of(on_maps, name, kernel_shape=[2, 2], strides=[2, 2]),
        )


def along_axis(way: str, axis: int) -> Cases:
    axes = f"DLP_INTS({axis})"
    yield twin(
        f"dlp_reduce/sum-{way}",
        standard.SUMMED,
        f"x, &(dlp_reduce_params){{DLP_REDUCE_SUM, {axes}}}, y",
        of(on_matrix, "ReduceSum", ints(axis)),
        lambda _, x, __: x.sum(axis, dtype=x.dtype),
    )
    yield twin(
        f"dlp_reduce/max-{way}",
        NUMBERS,
        f"x, &(dlp_reduce_params){{DLP_REDUCE_MAX, {axes}}}, y",
        of(on_matrix, "ReduceMax", ints(axis)),
        lambda _, x, __: x.amax(axis),
    )
    yield twin(
        f"dlp_arg_max/{way}",
        NUMBERS,
        f"x, &(dlp_arg_max_params){{{axis}}}, y",
        of(on_matrix, "ArgMax", axis=axis),
        lambda _, x: x.argmax(axis),
    )
    yield twin(
        f"dlp_cumsum/{way}",
        standard.SUMMED,
        f"x, &(dlp_cumsum_params){{{axis}}}, y",
        of(on_matrix, "CumSum", Constant(np.array(axis))),
        lambda _, x, __: x.cumsum(axis, dtype=x.dtype),
    )
    yield twin(
        f"dlp_top_k/{way}",
        (*FLOAT32, "int32"),
        f"x, &(dlp_top_k_params){{{axis}, 4}}, y, y + 1",
        of(on_matrix, "TopK", ints(4), outputs=2, axis=axis),
        lambda _, x, __: x.topk(4, axis),
    )
    yield twin(
        f"dlp_softmax/{way}",
        LAYER_TYPES,
        f"x, &(dlp_softmax_params){{{axes}}}, y",
        of(on_matrix, "Softmax", axis=axis),
        lambda _, x: x.softmax(axis),
    )


def packed(plain: Case, params: str) -> Case:
    """The same job, with its second operand packed beforehand."""
    call = f"{plain.name}_packed(context, x, *weights, {params}, y)"
    setup = f"{plain.name}_pack(context, x + 1, {params}, weights);"
    return Case(f"{plain.name}_packed", plain.types, lambda d: plain.draw(d).but(call=call, setup=setup))


def recurrent(d: Draw) -> Job:
    steps, hidden = d.long(50), d.near(128)
    weights = d.weights(1, hidden, 4 * hidden).array
    return Job(
        [d.tensor(1, steps, 1, 4 * hidden), weights, d.tensor(1, 4 * hidden), d.tensor(2, 1, 1, hidden)],
        flops=2 * steps * weights.size,
        call="dlp_recurrent(context, x, x + 1, x + 2, x + 3, &(dlp_recurrent_params){DLP_CELL_LSTM}, y, y + 1)",
    )


def multiplying() -> Cases:
    params = "&(dlp_matmul_params){0}"
    product = twin(
        "dlp_matmul",
        LAYER_TYPES,
        f"x, x + 1, {params}, y",
        of(standard.product, "MatMul", 128, 512, 512),
        lambda _, a, b: a @ b,
    )
    yield from (product, packed(product, params))
    params = "&(dlp_conv_params){.padding = DLP_PADDING_SAME_UPPER, .epilogue.bias = x + 2}"
    conv = twin(
        "dlp_conv",
        LAYER_TYPES,
        f"x, x + 1, {params}, y",
        of(standard.convolution, "Conv", 64, 64, [40, 40], 3),
        lambda torch, *x: torch.conv2d(*x, padding=1),
    )
    yield from (conv, packed(conv, params))
    yield twin(
        "dlp_attention",
        LAYER_TYPES,
        "x, x + 1, x + 2, &(dlp_attention_params){0}, y",
        of(standard.attention, "Attention"),
        lambda torch, *x: torch.nn.functional.scaled_dot_product_attention(*x),
    )
    yield twin(
        "dlp_matmul/wide",
        ("float64", "int32", "int64"),
        "x, x + 1, &(dlp_matmul_params){0}, y",
        of(standard.batched_product, "MatMul", 4, 128),
        lambda _, a, b: a @ b,
    )
    yield Case("dlp_recurrent", FLOAT32, recurrent)


def gather_sum(d: Draw) -> Job:
    table = d.tensor(1, d.long(4000), d.near(48))
    rows = d.below(table.shape[1], 1, 4, d.long(4000), dtype="int32")
    return Job(
        [table, rows, d.like(rows)],
        call="dlp_gather_sum(context, x, x + 1, x + 2, y)",
        peers={
            "torch": lambda torch, table, rows, shares: torch.nn.functional.embedding_bag(
                rows[0].T, table[0], mode="sum", per_sample_weights=shares[0].T
            )
        },
    )


def nonzero(d: Draw) -> Job:
    flags = d.matrix()
    call = f"dlp_nonzero(context, x, &(dlp_nonzero_params){{{flags.sum()}}}, y)"
    return Job([flags], call=call, peers={"numpy": lambda numpy, x: numpy.flatnonzero(x)})


def gathering() -> Cases:
    yield twin("dlp_gather", TYPES, "x, x + 1, &(dlp_gather_params){0}, y", of(standard.gather, "Gather", 0))
    yield twin(
        "dlp_gather_elements",
        TYPES,
        "x, x + 1, &(dlp_gather_params){1}, y",
        of(standard.gather_elements, "GatherElements"),
        lambda _, x, places: x.gather(1, places),
    )
    yield twin(
        "dlp_gather_nd", TYPES, "x, x + 1, &(dlp_gather_nd_params){0}, y", of(standard.gather_points, "GatherND")
    )
    yield twin(
        "dlp_scatter_nd",
        TYPES,
        "x, x + 1, x + 2, &(dlp_scatter_nd_params){0}, y",
        of(standard.scatter_rows, "ScatterND"),
    )
    yield Case("dlp_nonzero", BOOL, nonzero)
    yield Case("dlp_gather_sum", FLOAT32, gather_sum)
    yield twin(
        "dlp_suppress",
        FLOAT32,
        "x, x + 1, &(dlp_suppress_params){100, 0.5F, true, 0.25F}, y",
        lambda d: standard.suppression(d, "NonMaxSuppression").but(is_checked=False),
    )


FAMILIES = rearranging, resizing, preprocessing, mapping, reducing, multiplying, gathering
