#!/bin/bash
# A run on one GPU:  sbatch jobs/one_gpu.sbatch study.toml [more arguments of gcmap run]
#SBATCH --job-name=gcmap
#SBATCH --nodes=1
#SBATCH --gpus-per-node=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120

# shellcheck source=jobs/site.sh
source "${GCMAP_JOBS:-jobs}/site.sh" || exit

# With exec, SLURM's warning signal (USR1) reaches the launcher, which passes it to the ranks.
exec "${MPIRUN[@]}" gcmap run --device "$DEVICE" "$@"
