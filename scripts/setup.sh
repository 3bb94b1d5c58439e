#!/usr/bin/env bash
# Installs the missing packages, builds build/bin/gcmap, and runs and plots a first study. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_missing "${build_packages[@]}"
build build "$@"
build/bin/gcmap run inputs/first.toml -o build/first.h5 --overwrite
build/bin/gcmap plot build/first.h5 -o build/first.png
echo "gcmap works. To have it on your PATH: export PATH=\"$PWD/build/bin:\$PATH\""
