#!/usr/bin/env bash
# Usage: run.sh [--rehearse] [--results=FOLDER] [PART...]
#
# Tests dlprim on this machine's GPU, and races it beside PyTorch CUDA. By default every part is run:
#   report suites movement gemm conv networks
# Each part has at most 520 s, writes into FOLDER (by default results) as it goes, and stops no other.
# The last four need python3 with PyTorch and NumPy. With --rehearse, PyTorch runs on the processor at small sizes.
set -uo pipefail

kit=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
all_parts=(report suites movement gemm conv networks)
part_seconds=520
results=results
parts=()
race_options=()
for argument in "$@"; do
    if [[ $argument == --rehearse ]]; then
        race_options=(--rehearse --peer=cpu --repeat=1)
        export DLPRIM_TEST_SCALE=0.1 POCL_WORK_GROUP_SPECIALIZATION=0
    elif [[ $argument == --results=?* ]]; then
        results=${argument#*=}
    elif [[ $argument != *" "* && " ${all_parts[*]} " == *" $argument "* ]]; then
        parts+=("$argument")
    else
        sed -n '2,7s/^# \?//p' "${BASH_SOURCE[0]}"
        [[ $argument == --help || $argument == -h ]] && exit 0
        echo "run.sh: '$argument' is neither a part nor an option" >&2
        exit 2
    fi
done
((${#parts[@]} > 0)) || parts=("${all_parts[@]}")
mkdir -p "$results" "$kit/scratch" && results=$(realpath "$results") && cd "$kit" || exit 1

# A container often has NVIDIA's library but not the file that tells the loader of it.
register_nvidia() {
    local library
    library=$({
        PATH=$PATH:/sbin ldconfig -p | grep -o '/.*/libnvidia-opencl\.so\.1$'
        find /usr/local/nvidia -name libnvidia-opencl.so.1
    } 2>/dev/null | head -n 1)
    [[ $library && ! ${OCL_ICD_VENDORS:-} ]] || return 0
    mkdir -p scratch/vendors
    echo "$library" >scratch/vendors/nvidia.icd
    export OCL_ICD_VENDORS=$kit/scratch/vendors LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${library%/*}
}

# shellcheck disable=SC2317  # xargs calls it
run_suite() {
    local log
    log=$("$1" 2>&1) && echo "passed ${1##*/}" && return 0
    printf 'FAILED %s\n%s\n' "${1##*/}" "$log"
    return 1
}
export -f run_suite

run_part() {
    local limit=(timeout --kill-after=10 "$part_seconds")
    case $1 in
    report) "${limit[@]}" bin/dlprim report --device=opencl ;;
    suites)
        printf '%s\n' suites/* | DLPRIM_TEST_TARGETS=${DLPRIM_TEST_TARGETS:-opencl-$schedule} "${limit[@]}" \
            xargs --max-procs="$(nproc)" --max-args=1 bash -c 'run_suite "$@"' _
        ;;
    *)
        rm -f "$results/$1.jsonl"
        "${limit[@]}" python3 -B race/gpu.py "$1" --tool=bin/dlprim --reports="$results/$1.jsonl" \
            "${race_options[@]}"
        ;;
    esac
}

register_nvidia
bin/dlprim devices | tee "$results/devices.txt"
schedule=$(bin/dlprim devices --json | grep -oP '"schedule": ?"\K(desktop|mobile|cpu)' | head -n 1)
[[ $schedule ]] || { echo "run.sh: no OpenCL device was found" >&2 && exit 1; }

status=0
for part in "${parts[@]}"; do
    SECONDS=0
    run_part "$part" 2>"$results/$part.log" | tee "$results/$part.md"
    case $? in
    0) verdict=passed ;;
    124 | 137) verdict="ran out of time" status=1 ;;
    *) verdict=FAILED status=1 ;;
    esac
    [[ $verdict == passed ]] || tail -n 5 "$results/$part.log"
    echo "== $part: $verdict after $SECONDS s" | tee "$results/$part.verdict"
done
exit $status
