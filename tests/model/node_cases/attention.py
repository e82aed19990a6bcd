"""Attention and rotary embeddings."""

from dataclasses import replace
from functools import partial

import numpy as np
from graphs import normal
from nodes import integers, node, onnx_reference, onnx_runtime

BATCH, TOKENS, PAST, HEADS, SIZE = 2, 5, 3, 4, 16
WIDTH = HEADS * SIZE
ANGLES = np.outer(np.arange(40), 10000.0 ** -np.arange(0, 1, 2 / SIZE))
COS, SIN = np.float32(np.cos(ANGLES)), np.float32(np.sin(ANGLES))


def tokens(count=TOKENS, heads=HEADS, seed=0, batch=BATCH):
    return normal(batch, count, heads * SIZE, seed=seed)


def split(count=TOKENS, heads=HEADS, seed=0, size=SIZE, batch=BATCH):
    return normal(batch, heads, count, size, seed=seed)


def seen(*shape):
    """A mask in which every query sees the first key."""
    return np.int32(integers(0, 2, *shape) | (np.arange(shape[-1]) == 0))


def standard():
    attend = partial(node, "Attention", opset=24, oracle=onnx_reference)
    q, k, v = split(), split(7, 2, 1), split(7, 2, 2, size=6)
    past = split(PAST, 2, 3), split(PAST, 2, 4, size=6)
    yield "grouped", attend(q, k, v, scale=0.4)
    yield "causal", attend(q, k, v, is_causal=1)
    yield "past", attend(q, k, v, normal(BATCH, 1, TOKENS, 10), *past, outputs=3, is_causal=1)
    yield "bool mask", attend(q, k, v, seen(TOKENS, 7) > 0)
    yield "mask of each head", attend(q, k, v, normal(HEADS, TOKENS, 7))
    yield "short mask", attend(q, k, v, normal(TOKENS, 4))
    yield "lengths", attend(q, k, v, seen(BATCH, 1, TOKENS, 7) > 0, None, None, [7, 2])
    yield "joined", attend(tokens(), tokens(9, 1, 1), tokens(9, 1, 2), q_num_heads=HEADS, kv_num_heads=1)
    yield "softcap", attend(q, k, v, softcap=0.7)
    yield "wide heads", attend(*(split(3, 1, seed, size=520) for seed in range(3)), is_causal=1)
    yield "many keys", attend(split(1), split(700, 2, 1), split(700, 2, 2))
    yield "no queries", attend(split(0), k, v)
    for mode in range(4):
        yield (
            f"scores {mode}",
            attend(q, k, v, normal(TOKENS, 10), *past, outputs=4, qk_matmul_output_mode=mode, softcap=2.0 * (mode > 1)),
        )


def rotary():
    places = integers(0, 40, BATCH, TOKENS)
    turn = partial(node, "RotaryEmbedding", opset=23)
    fused = partial(node, "com.microsoft.RotaryEmbedding")
    for order in 0, 1:
        part = {"rotary_embedding_dim": 8, "num_heads": HEADS, "interleaved": order}
        yield f"{order}", turn(split(), COS, SIN, places, interleaved=order)
        yield f"part {order}", turn(tokens(), COS[places, :4], SIN[places, :4], **part)
        yield f"{order}", fused(tokens(), places, COS, SIN, interleaved=order)
        yield f"offset {order}", fused(split(), [7], COS, SIN, interleaved=order)
        yield f"part {order}", fused(tokens(), places, COS[:, :4], SIN[:, :4], **part)
        yield f"long {order}", turn(normal(2, 15, 37, SIZE), COS, SIN, integers(0, 40, 2, 37), interleaved=order)
        yield f"long part {order}", fused(normal(64, 12, HEADS * SIZE), [7], COS[:, :4], SIN[:, :4], **part)
    yield "one token", fused(tokens(1, batch=1), [[9]], COS, SIN)


def projected():
    operands = tokens(), normal(WIDTH, 3 * WIDTH, scale=0.15), normal(3 * WIDTH)
    attend = partial(node, "com.microsoft.Attention", *operands, num_heads=HEADS)
    past = normal(2, BATCH, HEADS, PAST, SIZE)
    yield "", attend()
    yield "ends", attend(np.int32([5, 2]), scale=0.1)
    yield "ends and starts", attend(np.int32([5, 4, 2, 1]))
    yield "all hidden", attend(np.int32([0, 3]), mask_filter_value=-3.0)
    yield "key mask", attend(seen(BATCH, TOKENS))
    yield "query mask", attend(seen(BATCH, TOKENS, TOKENS), unidirectional=1)
    yield "bias", attend(seen(BATCH, TOKENS), None, normal(1, HEADS, TOKENS, TOKENS))
    yield "past", attend(seen(BATCH, PAST + TOKENS), past, outputs=2, unidirectional=1)
    yield "first present", attend(outputs=2, unidirectional=1)
    yield "empty past", attend(None, past[:, :, :, :0], outputs=2, unidirectional=1)
    narrow = normal(2, 5, 10), normal(10, 56, scale=0.3), normal(56)
    yield "sizes", node("com.microsoft.Attention", *narrow, num_heads=HEADS, qkv_hidden_sizes=[16, 16, 24])


def unpacked(case):
    """ONNX Runtime's CPU takes no packed operands."""
    *query, packed = case.inputs[:1] if case.inputs[0].ndim == 5 else case.inputs[:2]
    parts = [part.reshape(BATCH, -1, WIDTH) for part in np.moveaxis(packed, 3, 0)]
    return onnx_runtime(replace(case, inputs=[*query, *parts, *case.inputs[3:]]))


def with_scores(case):
    """ONNX Runtime infers no type for them."""
    q, k, v, _, _, *rest = case.inputs
    settings = {"q_num_heads": HEADS, "kv_num_heads": HEADS, "qk_matmul_output_mode": 1}
    return onnx_reference(node("Attention", q, k, v, *rest, outputs=4, opset=23, **settings))


def multi_head():
    attend = partial(node, "com.microsoft.MultiHeadAttention", num_heads=HEADS)
    same = tokens(), tokens(seed=1), tokens(seed=2)
    cross = tokens(), tokens(7, seed=1), normal(BATCH, 7, 24)
    past = split(PAST, seed=3), split(PAST, seed=4)
    yield "cross", attend(*cross, normal(2 * WIDTH + 24), scale=0.2)
    yield "ends", attend(*cross, None, np.int32([7, 3]))
    yield "key mask", attend(*cross, None, seen(BATCH, 7), normal(BATCH, 1, TOKENS, 7))
    yield "query mask", attend(*cross, None, seen(BATCH, TOKENS, 7), mask_filter_value=-2.0)
    yield "causal", attend(*same, unidirectional=1)
    yield "causal with its past joined", attend(tokens(1), *cross[1:], unidirectional=1)
    yield "past", attend(*same, normal(3 * WIDTH), None, None, *past, outputs=3, unidirectional=1)
    yield "one token", attend(*(tokens(1, seed=seed) for seed in range(3)), None, seen(2, 4), None, *past, outputs=3)
    yield "split", attend(tokens(), split(7, seed=1), split(7, seed=2))
    yield "split with a bias", attend(tokens(), split(7, seed=1), split(7, seed=2), normal(3 * WIDTH))
    yield "scores", attend(*same, None, None, normal(1, HEADS, TOKENS, 8), *past, outputs=4, oracle=with_scores)
    yield "packed", attend(normal(BATCH, TOKENS, HEADS, 3, SIZE), None, None, normal(3 * WIDTH), oracle=unpacked)
    yield "packed keys", attend(tokens(), normal(BATCH, 7, HEADS, 2, SIZE), oracle=unpacked)


def grouped_node(count, lengths, room, *more, is_packed=False, **attributes):
    """`lengths` count the new tokens too. The cache holds `room` tokens, and zeros after each item's past."""
    batch = len(lengths)
    new = [tokens(count, heads, seed, batch) for seed, heads in enumerate([HEADS, 2, 2])]
    new = [np.concatenate(new, 2), None, None] if is_packed else new
    is_past = np.arange(room or 0)[:, None] < np.reshape(lengths, (-1, 1, 1, 1)) - count
    past = [None if room is None else split(room, 2, seed, batch=batch) * is_past for seed in (3, 4)]
    operands = *new, *past, np.int32(lengths) - 1, np.int32(max(lengths)), *more
    return node(
        "com.microsoft.GroupQueryAttention", *operands, outputs=3, num_heads=HEADS, kv_num_heads=2, **attributes
    )


def padded(case):
    """ONNX Runtime leaves the padding's own results unwritten."""
    sees = np.tri(TOKENS, dtype=bool) & (np.arange(TOKENS) <= case.inputs[5].reshape(-1, 1, 1, 1))
    return onnx_reference(node("Attention", *case.inputs[:3], sees, outputs=3, opset=23, q_num_heads=4, kv_num_heads=2))


def grouped():
    stages = {"prompt": (5, [5, 5], None), "token": (1, [7, 3], 6), "second prompt": (3, [8], 5)}
    for stage, sizes in stages.items():
        count, lengths, _ = sizes
        attend = partial(grouped_node, *sizes)
        yield stage, attend(scale=0.3)
        yield f"{stage} rotary", attend(COS, SIN, do_rotary=1, is_packed=True)
        yield f"{stage} interleaved", attend(COS, SIN, do_rotary=1, rotary_interleaved=1)
        yield f"{stage} window", attend(local_window_size=2)
        yield f"{stage} softcap", attend(None, None, None, normal(1, HEADS, count, max(lengths)), softcap=0.8)
        yield f"{stage} bias", attend(None, None, None, normal(len(lengths), 1, count, max(lengths)))
        yield f"{stage} places", attend(COS, SIN, integers(0, 40, len(lengths), count), do_rotary=1)
        yield f"{stage} sink", attend(None, None, None, None, normal(HEADS, scale=2), local_window_size=3)
        yield f"{stage} smooth", attend(smooth_softmax=1)
    yield "empty past", grouped_node(5, [5, 5], 0)
    yield "padded prompt", grouped_node(5, [5, 2], None, oracle=padded)
    yield "room to spare", grouped_node(1, [4, 6], 12, COS, SIN, do_rotary=1)
    yield "prompt with room", grouped_node(5, [5, 5], 12)


def cases():
    for group in standard, rotary, projected, multi_head, grouped:
        yield from group()
