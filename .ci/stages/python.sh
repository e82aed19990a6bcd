#!/usr/bin/env bash
# The Python package, from a git URL and as an audited wheel, each in a fresh environment outside the checkout.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools python3-venv python3-dev
share_objects
source .ci/onnxruntime.sh
if ! cmp --silent tests/python/requirements.txt build-python/requirements.txt; then
    /usr/bin/python3 -m venv build-python
    build-python/bin/pip install --quiet --no-compile --requirement tests/python/requirements.txt
    cp tests/python/requirements.txt build-python/
fi
PATH=$PWD/build-python/bin:$PATH
work=$(mktemp -d)
trap 'echo "== $stage: exit $? after $SECONDS s"; rm -rf "$work"' EXIT
# pip clones into TMPDIR. With these the builds there look like the native one to ccache.
export TMPDIR=$work CCACHE_BASEDIR=$work CC=cc SKBUILD_CMAKE_DEFINE=DLPRIM_WERROR=ON
export DLPRIM_CACHE_DIR=$PWD/build/tests/scratch/programs POCL_CACHE_DIR=$PWD/build/tests/scratch/pocl
export POCL_WORK_GROUP_SPECIALIZATION=0 PIP_DISABLE_PIP_VERSION_CHECK=1

# Work that is not committed yet is tested too.
mkdir "$work/source"
sources . | tar --create --ignore-failed-read --files-from=- | tar --extract --directory="$work/source"
cd "$work"
git -C source init --quiet
git -C source add --all
git -C source -c user.name=CI -c user.email=ci@example.invalid commit --quiet --message=Snapshot

# install_into ENVIRONMENT PIP_ARGUMENT...
install_into() {
    [[ -d $1 ]] || /usr/bin/python3 -m venv --without-pip "$1"
    pip --python "$1/bin/python" install --quiet --no-compile "${@:2}"
}

# try_environment ENVIRONMENT: the package and the command on both devices.
try_environment() {
    local device
    for device in cpu opencl; do
        "$1/bin/dlprim" run source/tests/model/files/colours.onnx -i source/examples/photo.jpg --device=$device >/dev/null
        "$1/bin/python" - $device <<'PYTHON'
import sys, dlprim
session = dlprim.Session("source/tests/model/files/affine.onnx", device=sys.argv[1])
assert session.run(["y"], {"x": [[1, 2, 3]], "shift": [1, 1, 1]})[0].tolist() == [[2, 5, 10]]
PYTHON
    done
}

install_into from-git "git+file://$work/source"
try_environment from-git

pip wheel --quiet --no-deps --wheel-dir built ./source
auditwheel repair --wheel-dir audited built/*-cp311-abi3-*.whl
install_into from-wheel audited/*manylinux*.whl
try_environment from-wheel

install_into from-wheel --constraint source/tests/python/requirements.txt pytest onnxruntime
from-wheel/bin/python -B -m pytest -q -p no:cacheprovider source/tests/python
