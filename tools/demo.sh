#!/usr/bin/env bash
# Builds dlprim, sends a photograph through slice, crop, split, resize and a small network, writes the pictures to
# build/demo/ and shows each device's time.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
photo=${1:-$root/examples/photo.jpg}
build=${DLPRIM_BUILD_DIR:-$root/build}
dlprim=$build/dlprim
pictures=$build/demo

if (($# > 1)) || [[ $photo == -* ]]; then
    echo "Usage: tools/demo.sh [PHOTO]    (a JPEG or PNG file)" >&2
    exit 2
fi
if [[ ! -f $photo ]]; then
    echo "demo: $photo: no such file" >&2
    exit 1
fi

# shellcheck source=tools/packages.sh
source "$root/tools/packages.sh"
# shellcheck disable=SC2086  # the lists are split into names on purpose
require_packages $BUILD_PACKAGES $OPENCL_PACKAGES

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Runs a command, and shows what it said on standard error only if it fails.
quietly() {
    "$@" 2>"$scratch/log" || { cat "$scratch/log" >&2 && return 1; }
}

# show NAME VERB OPTION...: writes NAME.png, and prints a row with each device's time.
show() {
    local name=$1 verb=$2 device report verdict=identical
    shift 2
    quietly "$dlprim" "$verb" "$photo" -o "$pictures/$name.png" "$@"
    printf '%-10s%-14s' "$verb" "${name/'{}'/*}.png"
    for device in "${devices[@]}"; do
        mkdir "$scratch/$device"
        report=$(quietly "$dlprim" "$verb" "$photo" -o "$scratch/$device/$name.npy" "$@" \
            --device="$device" --repeat=10 --json)
        [[ $report =~ \"median_ms\":\ ([^,]+) ]]
        LC_ALL=C printf '%9.3f ms' "${BASH_REMATCH[1]}"
    done
    for device in "${devices[@]}"; do
        diff -r "$scratch/$device" "$scratch/reference" >/dev/null || verdict=DIFFERENT
    done
    echo "  $verdict"
    rm -r "${devices[@]/#/$scratch/}"
    [[ $verdict == identical ]]
}

echo "Building in $build ..."
cmake -S "$root" -B "$build" >/dev/null
cmake --build "$build" --target dlprim_tool --parallel "$(getconf _NPROCESSORS_ONLN)" >/dev/null

echo
"$dlprim" devices | grep -v '^ '
read -ra devices <<<"$("$dlprim" devices | grep -oE '^(opencl:[0-9]+|cpu|reference)' | xargs)"

# A slice with no channels gives the upright size at no cost.
report=$(quietly "$dlprim" slice "$photo" -o "$scratch/size.npy" --index='..., :0' --device=cpu --json)
if [[ ! $report =~ \[\[1,\ ([0-9]+),\ ([0-9]+),\ 0\]\] ]]; then
    echo "demo: $photo is not a picture" >&2
    exit 1
fi
height=${BASH_REMATCH[1]} width=${BASH_REMATCH[2]}
longest=$((height > width ? height : width))
overlap=$((width / 12 + 1))

printf '\n%s, %d wide and %d high\n\n%-10s%-14s' "$photo" "$width" "$height" operator picture
printf '%12s' "${devices[@]}"
echo "  results"

mkdir -p "$pictures"
show mirror slice --index=':, :, ::-1'
show centre crop --shape="1,$(((height + 1) / 2)),$(((width + 1) / 2)),-1" \
    --offsets="0,$((height / 4)),$((width / 4)),0"
show 'strip{}' split --axis=2 --ratio=1,1,1 --extend-top="0,$overlap,$overlap" --extend-bottom="$overlap,$overlap,0"
show resized resize --size="$(((height * 1920 + longest - 1) / longest))x$(((width * 1920 + longest - 1) / longest))"

# A large photograph would take the network gigabytes, so it gets the middle.
rows=$((height < 600 ? height : 600)) columns=$((width < 600 ? width : 600))
middle=--crop=$(((height - rows) / 2)),$(((width - columns) / 2)),$rows,$columns
network=$root/examples/models/upscaler.onnx
quietly "$dlprim" preprocess "$photo" -o "$scratch/middle.png" "$middle" --size="${rows}x$columns" --dtype=uint8 --layout=nhwc
quietly "$dlprim" resize "$scratch/middle.png" -o "$pictures/doubled-bicubic.png" --size="$((2 * rows))x$((2 * columns))" \
    --mode=cubic --match=pillow
quietly "$dlprim" run "$network" -i "$scratch/middle.png" -o "$pictures/doubled-network.png"
printf '\nA small ONNX network doubles the size: compare doubled-network.png with doubled-bicubic.png\n\n'
quietly "$dlprim" bench "$network" -i "$scratch/middle.png" --repeat=5

printf '\nThe pictures are in %s\n' "$pictures"
