#!/usr/bin/env bash
# Formatting, and the linters for shell and Python.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools clang-format shellcheck python3-venv
linters=build-linters
if ! cmp --silent .ci/requirements.txt $linters/requirements.txt; then
    /usr/bin/python3 -m venv --system-site-packages $linters
    $linters/bin/pip install --quiet --requirement .ci/requirements.txt
    cp .ci/requirements.txt $linters/
fi

sources '*.c' '*.cpp' '*.h' '*.cl' | xargs clang-format --dry-run --Werror
sources '*.sh' .ci/run | xargs shellcheck --external-sources
$linters/bin/ruff check
$linters/bin/ruff format --check
sources '*.py' '*.pyi' ':!tests' | xargs --no-run-if-empty $linters/bin/mypy
