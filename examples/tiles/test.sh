#!/bin/bash
# Usage: test.sh PROGRAM
set -euxo pipefail
tiles=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

whole='-0.5 0 3 50'
"$tiles" whole.ppm <<<"$whole" >log
grep -x 'frame 1: 100%' log
header='P6 768 768 255'
[[ $(head -n 1 whole.ppm) == "$header" ]]
pixel() { od -An -tu1 -N3 -j $((${#header} + 1 + 3 * ($2 * 768 + $1))) whole.ppm | xargs; }
[[ $(pixel 384 384) == '0 0 0' && $(pixel 0 0) == '2 3 7' ]]

# The first view would take hours.
printf '%s\n' '0 0 0.1 10000000' "$whole" | "$tiles" replaced.ppm >log
grep 'frame 1: cancelled' log
cmp whole.ppm replaced.ppm
