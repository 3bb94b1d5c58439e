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
# Most tests of the kernels spend their time compiling in NVRTC, which the sanitizers do not check.
run_tests --exclude-regex '^system\.|^Kernels.*Compile|^conformance'
# These run each case on two or three engines, so every second test is enough.
GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=0 run_tests --tests-regex '^conformance\.ranks_[12]'
run_tests --tests-regex '^system\.(checkpoints|golden|start_files)$'
