#!/usr/bin/env bash
# Installs what the tests need, builds, and runs the linters and the tests. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_missing "${build_packages[@]}" libgtest-dev libgmock-dev librapidcheck-dev \
  librandom123-dev libmpfr-dev python3-pytest python3-h5netcdf python3-netcdf4 \
  clang-format-14 clang-tidy-16 libomp-dev shellcheck flake8 mypy
build build -DGCMAP_TESTS=ON "$@"
scripts/lint.sh
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error
