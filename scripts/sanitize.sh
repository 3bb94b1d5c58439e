#!/usr/bin/env bash
# Runs the C++ tests, and the end-to-end tests that cover most of src/run, in a Debug build with the address and
# undefined-behaviour sanitizers. It needs the packages that test.sh installs. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

# Without any optimisation the engines' tests take too long.
build build-sanitize -DGCMAP_TESTS=ON -DGCMAP_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug \
  -DCMAKE_CXX_FLAGS_DEBUG="-g1 -O1" "$@"

# Leak detection is off because MPI never frees what it allocates. The check of the link order is off because the tests
# preload their fault-injection library ahead of the sanitizer's.
export ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0 UBSAN_OPTIONS=print_stacktrace=1
run_tests() { ctest --test-dir build-sanitize --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"; }
# BuiltInModels and OtherGenerations spend their time compiling in NVRTC, which the sanitizers do not check. Four ranks
# take the longest of all, so the conformance tests run on up to three here.
run_tests --exclude-regex '^system\.|BuiltInModels|OtherGenerations|conformance\.ranks_4'
run_tests --tests-regex '^system\.(checkpoints|golden|start_files)$'
