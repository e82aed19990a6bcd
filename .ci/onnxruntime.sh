# Installs ONNX Runtime's headers and library from conda-forge, and lets CMake find them. It follows common.sh.
# shellcheck shell=bash
export onnxruntime_ROOT=$PWD/build-onnxruntime
{
    flock 9
    [[ -f $onnxruntime_ROOT/lib/libonnxruntime.so.1.24.2 ]] ||
        micromamba create --yes --quiet --prefix "$onnxruntime_ROOT" --override-channels --channel conda-forge \
            'onnxruntime-cpp=1.24.2=*cpu' >/dev/null
} 9<.ci/onnxruntime.sh
