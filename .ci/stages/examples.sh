#!/usr/bin/env bash
# What a new user tries first: the demo, and the README's C example, which the native stage runs.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools
export DLPRIM_CACHE_DIR=$PWD/build/tests/scratch/programs POCL_CACHE_DIR=$PWD/build/tests/scratch/pocl
tools/demo.sh

# shellcheck disable=SC2016  # the backquotes are Markdown's
sed -n '/^## From C$/,${/^```c$/,/^```$/{/^```/!p}}' README.md |
    diff --unified --label "README.md's C example" --label examples/quickstart.c - examples/quickstart.c
