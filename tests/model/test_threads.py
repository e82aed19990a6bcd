"""The bits of a result do not depend on the number of threads."""

import pytest
from graphs import kernel, normal, over, run


def assert_same_for_any_threads(tool, model, x):
    results = []
    for threads in (1, 2, 7):
        tool.env["DLPRIM_THREADS"] = str(threads)
        results.append(run(tool, model, {"x": x}, "--device=cpu")[0][0].tobytes())
    assert results.count(results[0]) == len(results)


@pytest.mark.parametrize(("shape", "outputs"), [((1, 89, 22, 4), 23), ((3, 89, 5, 30), 15), ((3, 51, 5, 6), 83)])
def test_where_winograd_barely_pays(tool, shape, outputs):
    x = normal(*shape)
    assert_same_for_any_threads(tool, over(x, "y = Conv <pads = [1, 1, 1, 1]> (x, w)", w=kernel(outputs, shape[1])), x)


@pytest.mark.parametrize(
    ("shape", "window"),
    [((1, 22, 24, 21), (3, 22, 1, 9)), ((2, 45, 3, 512), (8, 45, 2, 2)), ((1, 57, 111, 30), (4, 57, 5, 1))],
)
def test_where_a_stencil_sums_its_channels_in_slices(tool, shape, window):
    x = normal(*shape)
    assert_same_for_any_threads(tool, over(x, 'y = Conv <auto_pad = "SAME_UPPER"> (x, w)', w=normal(*window)), x)
