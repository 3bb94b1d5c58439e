#!/usr/bin/env bash
# Makes the pictures in docs/tutorial by following docs/tutorial.md up to the cluster. Needs gcmap on the PATH.
#
#   scripts/tutorial.sh      GCMAP_PYTHON names the Python for the notebook; default: python3
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# A study goes to the file that its first line names.
awk '/^## .*cluster/ { exit }
     /^```$/ { file = "" }
     file { print > file }
     /^```toml$/ { getline; file = $2 }
     /^```sh$/ { file = "commands.sh" }
     /^```python$/ { file = "notebook.py" }' "$root/docs/tutorial.md"

sed -i '/^gcmap plot /s/$/ --dpi 80/' commands.sh
bash -e commands.sh
MPLBACKEND=agg PYTHONPATH="$root/src/python" "${GCMAP_PYTHON:-python3}" notebook.py
mkdir -p "$root/docs/tutorial"
cp ./*.png "$root/docs/tutorial"
