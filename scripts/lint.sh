#!/usr/bin/env bash
# Installs and runs every linter, and fails if one of them does. clang-tidy reads what test.sh has built.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
source scripts/common.sh

install_missing clang-format-14 clang-tidy-16 libomp-dev shellcheck flake8 mypy || exit

failed=()
lint() {
  echo "== $1"
  "$@" || failed+=("$1")
}

mapfile -t cpp < <(find comm kernels src tests -name '*.[ch]pp' -o -name '*.c' -o -name '*.cu' -o -name '*.cuh')
mapfile -t shell < <(find .ci jobs scripts tests -name '*.sh' -o -name '*.sbatch' -o -path .ci/run)
mapfile -t typed < <(find src/python/gcmap tests -name '*.py' \( -path 'src/*' -o -path 'tests/benchmarks/*' \))
openmp=(/usr/lib/llvm-*/lib/clang/*/include/omp.h) # Any release's omp.h works; only one can be installed.

# shellcheck disable=SC2317 # It is called through `lint`.
# Lints the GPU code with the headers that gcmap generates for it. That code uses 32-bit indices on purpose, so the
# checks for widening and narrowing conversions are off.
tidy_kernels() {
  local folder
  build/bin/kernel_sources build/kernels || return
  for folder in build/kernels/*; do
    clang-tidy-16 --quiet --config-file=.clang-tidy --header-filter="$PWD/kernels/" \
      --checks=-bugprone-implicit-widening-of-multiplication-result,-bugprone-narrowing-conversions \
      "$folder/main.cu" -- -x cuda --cuda-device-only --cuda-gpu-arch=sm_90 -nocudainc -nocudalib -std=c++20 -w \
      -I"$PWD" -I"$folder" -include tests/lint/builtins.cuh || return
  done
}

# The findings of clang-format and clang-tidy differ between releases. Debian and Ubuntu both have these two.
lint clang-format-14 --dry-run --Werror "${cpp[@]}"
lint run-clang-tidy-16 -quiet -p build -j "$(nproc)" -extra-arg=-w -extra-arg=-idirafter"${openmp[0]%/*}"
[[ ! -x build/bin/kernel_sources ]] || lint tidy_kernels
lint shellcheck --external-sources "${shell[@]}"
lint flake8 --max-line-length 120 src/python/gcmap tests packaging
lint mypy --config-file src/python/pyproject.toml --cache-dir build/mypy "${typed[@]}"

if ((${#failed[@]})); then
  echo "Failed: ${failed[*]}" >&2
  exit 1
fi
