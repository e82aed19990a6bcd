"""Single nodes, at shapes and settings that ONNX's own tests lack."""

from . import attention, einsum, fused, indexing, quantized, recurrent, sampling, signal

CASES = {
    f"{case.op.replace('com.microsoft', 'ms')} {name}".strip(): case
    for module in (attention, einsum, fused, indexing, quantized, recurrent, sampling, signal)
    for name, case in module.cases()
}
