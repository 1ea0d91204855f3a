#!/bin/bash
# Usage: test.sh PROGRAM
set -euxo pipefail
pipeline=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# fails_with CODE TEXT ARGUMENT...
fails_with() {
  local status=0
  "$pipeline" "${@:3}" 2>errors || status=$?
  [[ $status == "$1" && $(<errors) == *"$2"* ]]
}

# More than the pipe holds.
seq -f 'line %.0f of the café menu' 1000000 >'in put'
"$pipeline" 'in put' output
LC_ALL=C tr '[:lower:]' '[:upper:]' <'in put' | cmp - output

: >empty
"$pipeline" empty output
[[ -f output && ! -s output ]]

# The first stage's failure comes out at the far end, and so does the last stage's own.
echo kept >output
fails_with 1 missing missing output
fails_with 2 usage output ./output
[[ $(<output) == kept ]]
fails_with 1 no/folder 'in put' no/folder
