#!/usr/bin/env bash
# Makes the pictures in docs/gallery, and prints the time of each run. Needs gcmap on the PATH.
#
#   scripts/gallery.sh run|plot|all FOLDER [STUDY...]      FOLDER holds the results; default: every study
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
if [[ $# -lt 2 || ! $1 =~ ^(run|plot|all)$ ]]; then
  sed -n '2,4s/^# \?//p' "$0" >&2
  exit 2
fi
stage=$1 folder=$2
shift 2
wanted=" $* "

# picture STUDY [options of gcmap plot...]
picture() {
  local study=$1 TIMEFORMAT="$1: %1R s"
  shift
  [[ $wanted == "  " || $wanted == *" $study "* ]] || return 0
  [[ $stage == plot ]] || time gcmap run "$root/inputs/$study.toml" -o "$folder/$study.h5" --overwrite --quiet
  [[ $stage == run ]] || gcmap plot "$folder/$study.h5" "$@" --dpi 110 -o "$root/docs/gallery/$study.png"
}

mkdir -p "$folder"
picture first
picture phase_diagram
picture finite_size
picture return_map --kind return-map
picture moving_density --kind density
picture bifurcation
picture itinerancy --kind clusters,cluster-sizes,finite-time
picture lyapunov_spectrum
picture largest_exponent --quantity lyapunov --fit log,power
picture rulkov_bursts --kind series,spacetime
picture chimera --kind series,profile --quantity R1,R2
picture ring_chimera --kind snapshots
picture hysteresis
picture lifetimes --kind lifetime,survival
picture kuramoto_transition --quantity theory,R_mean
picture explosive
