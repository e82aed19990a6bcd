"""The plugin provider for ONNX Runtime."""

from pathlib import Path

from . import _core


def library_path() -> str:
    """The file to give to `onnxruntime.register_execution_provider_library`."""
    path = Path(_core.__file__).with_name("libdlprim_onnxruntime.so")
    if not path.is_file():
        raise FileNotFoundError(
            "dlprim was built without the headers of ONNX Runtime 1.23 or later. Install them, as with conda-forge's "
            "onnxruntime-cpp, and then install dlprim again with onnxruntime_ROOT set to their prefix."
        )
    return str(path)
