# shellcheck shell=bash
# Functions that the other scripts share, for installing packages and for building.

# shellcheck disable=SC2034
build_packages=(
  g++ cmake ninja-build pkgconf
  libopenmpi-dev openmpi-bin libhdf5-openmpi-dev libtomlplusplus-dev libcli11-dev libfmt-dev libxxhash-dev
  python3-xarray python3-h5py python3-matplotlib
)

# Installs those of the named packages that are missing.
install_missing() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This script installs packages on Debian and Ubuntu. For other systems, see docs/install.md." >&2
    return 1
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update || echo "Some package lists could not be updated; using the existing ones." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

# build FOLDER [CMake options...]. A unity build (one translation unit per source folder) parses the libraries' headers
# only once per folder. Parsing them is most of the work for the compiler and for clang-tidy.
build() {
  local folder=$1
  shift
  [[ -e $folder/CMakeCache.txt ]] || export CMAKE_GENERATOR=Ninja
  cmake -S . -B "$folder" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 "$@"
  cmake --build "$folder" --parallel "$(nproc)"
}
