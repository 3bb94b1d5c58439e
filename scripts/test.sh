#!/usr/bin/env bash
# Installs what the tests need, builds, and runs the tests. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_missing "${build_packages[@]}" libgtest-dev libgmock-dev librapidcheck-dev \
  librandom123-dev libmpfr-dev python3-pytest python3-h5netcdf python3-netcdf4
build build -DGCMAP_TESTS=ON "$@"
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error
