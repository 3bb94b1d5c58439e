#!/bin/bash
# Weak and strong scaling of one system on 1, 2, 4, ... of the job's ranks, as a table in the job's log:
#   sbatch --nodes=16 jobs/scaling.sbatch [MAPS [STEPS [MODEL [KEY=VALUE...]]]]
# Weak scaling gives each rank MAPS maps (default 2^30), and strong scaling divides that many among them.
# Further arguments change the study, as in run.lookahead=4.
#SBATCH --job-name=gcmap-scaling
#SBATCH --nodes=2
#SBATCH --gpus-per-node=4
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=00:30:00

# mpirun fills one node before it uses the next, whereas srun would spread a few ranks over all nodes.
export GCMAP_LAUNCHER=mpirun
# shellcheck source=jobs/site.sh
source "${GCMAP_JOBS:-jobs}/site.sh" || exit
set -euo pipefail

maps=$(awk -v typed="${1:-2^30}" 'BEGIN { printf "%.0f", (split(typed, x, "^") > 1 ? x[1] ^ x[2] : typed) }')
steps=${2:-2000}
overrides=("${@:4}")
exchange=$([[ $DEVICE == cpu ]] && echo mpi || echo nccl)
folder=$(mktemp -d gcmap-scaling.XXXXXX)
trap 'rm -r "$folder"' EXIT
echo "model = '${3:-logistic}'" >"$folder/study.toml"

# seconds_stepping RANKS MAPS: runs one system, and prints the time spent stepping.
# An explicit --exchange splits the system over all ranks, even where fewer ranks would be faster.
seconds_stepping() {
  "${MPIRUN[@]}" -np "$1" gcmap run "$folder/study.toml" run.N="$2" run.steps="$steps" "${overrides[@]}" \
    -o "$folder/result.h5" --overwrite --quiet --device "$DEVICE" --exchange "$exchange" \
    --threads "$SLURM_CPUS_PER_TASK" >&2 &&
    gcmap info "$folder/result.h5" | awk '$1 == "seconds_stepping" { print $2 }'
}

for ((ranks = 1; ; ranks = 2 * ranks < SLURM_NTASKS ? 2 * ranks : SLURM_NTASKS)); do
  weak=$(seconds_stepping "$ranks" $((ranks * maps)))
  strong=$weak
  ((ranks == 1)) || strong=$(seconds_stepping "$ranks" "$maps")
  echo "$ranks $weak $strong"
  ((ranks < SLURM_NTASKS)) || break
done | awk -v maps="$maps" -v steps="$steps" '
  NR == 1 {
    alone = $2
    printf "%5s | %-35s | %s\n", "", "weak: " maps " maps per rank", "strong: " maps " maps"
    printf "%5s | %10s %12s %11s | %10s %9s %11s\n", "ranks", "us/step", "G updates/s", "efficiency",
      "us/step", "speed-up", "efficiency"
  }
  {
    printf "%5d | %10.2f %12.2f %10.0f%% | %10.2f %9.2f %10.0f%%\n", $1, 1e6 * $2 / steps,
      $1 * maps * steps / $2 / 1e9, 100 * alone / $2, 1e6 * $3 / steps, alone / $3, 100 * alone / $3 / $1
    fflush()
  }'
