#!/bin/bash
# A run on several nodes, with one rank for each GPU:  sbatch --nodes=8 jobs/many_nodes.sbatch study.toml [...]
# Use --gpus-per-node: --gpus-per-task hides a node's GPUs from each other, and can break NCCL.
#SBATCH --job-name=gcmap
#SBATCH --nodes=2
#SBATCH --gpus-per-node=4
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120

# shellcheck source=jobs/site.sh
source "${GCMAP_JOBS:-jobs}/site.sh" || exit

# With exec, SLURM's warning signal (USR1) reaches the launcher, which passes it to the ranks.
exec "${MPIRUN[@]}" gcmap run --device "$DEVICE" "$@"
