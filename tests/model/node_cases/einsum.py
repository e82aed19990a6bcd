"""Einsum and Det, against NumPy."""

import numpy as np
from graphs import normal
from nodes import integers, node

SHAPES = {
    "ij,jk": [(3, 4), (4, 5)],
    "Ba,aA": [(3, 4), (4, 5)],
    "ji": [(3, 4)],
    "->": [()],
    ",ij->ji": [(), (2, 3)],
    "i,j->ji": [(3,), (4,)],
    "i,i": [(7,), (7,)],
    "ii": [(4, 4)],
    "iii->i": [(3, 3, 3)],
    "ijij->ji": [(2, 3, 2, 3)],
    "iji,jk->ik": [(3, 2, 3), (2, 4)],
    "ij,kl->": [(2, 3), (4, 5)],
    "ij,ij,ij->j": [(2, 3), (1, 3), (2, 1)],
    "ij,jk->ik": [(3, 1), (4, 5)],
    "ab,bc,cd,da->": [(2, 3), (3, 4), (4, 5), (5, 2)],
    "bhqd, bhkd -> bhqk": [(2, 3, 5, 8), (2, 3, 7, 8)],
    "bmchw,bnmc->bmhwn": [(2, 3, 4, 5, 2), (2, 6, 3, 4)],
    "abcd,dcba->ac": [(2, 3, 4, 5), (5, 4, 3, 2)],
    "...ij,...jk": [(2, 1, 3, 4), (5, 4, 2)],
    "i...j,j->...i": [(2, 3, 4, 5), (5,)],
    "...i,i...->...": [(4,), (4,)],
    "...ii->...i": [(2, 3, 3)],
    "abcdefgh->hgfedcba": [(2, 1, 2, 3, 1, 2, 2, 2)],
    "ik,kj->ij": [(3, 0), (0, 5)],
    "ik,kj->ji": [(0, 3), (3, 5)],
    "jj->j": [(0, 0)],
    "ij->i": [(3, 0)],
}


def determinant(case):
    return [np.linalg.det(*case.inputs)]


def einsum(case):
    return [np.einsum(case.attributes["equation"], *case.inputs)]


def cases():
    for equation, shapes in SHAPES.items():
        operands = (normal(*shape, seed=seed) for seed, shape in enumerate(shapes))
        yield equation, node("Einsum", *operands, equation=equation, oracle=einsum)
    for dtype, size in ("int32", 2**13), ("int64", 2**29):
        operands = integers(-size, size, 2, 3, 3, dtype=dtype), integers(-size, size, 3, 4, dtype=dtype)
        yield dtype, node("Einsum", *operands, equation="bii,ij->j", oracle=einsum)
    matrices = {"batch": normal(2, 3, 5, 5), "one": normal(1, 1), "none": normal(0, 2, 2), "empty": normal(2, 0, 0)}
    matrices |= {"swaps": np.eye(4, dtype="float32")[[1, 2, 3, 0]], "singular": np.ones((3, 3), "float32")}
    matrices |= {"two rows": normal(7, 2, 2), "three rows": normal(2, 5, 3, 3), "flat": np.ones((4, 4), "float32")}
    matrices |= {"pivots": np.float32([np.roll(np.diag([2, 3, 5]), i, 0) for i in range(3)])}
    for name, x in matrices.items():
        yield name, node("Det", x, oracle=determinant)
    alike = np.float32(1000 + 6 * np.eye(3) + normal(20, 3, 3)) / 16
    yield "rows that are alike", node("Det", alike, oracle=determinant, tolerance=1e-4)
