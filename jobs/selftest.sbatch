#!/bin/bash
# Checks a cluster's GPUs, NCCL, MPI and file system with runs whose exact results are known:
#   sbatch jobs/selftest.sbatch
#SBATCH --job-name=gcmap-selftest
#SBATCH --nodes=2
#SBATCH --gpus-per-node=4
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=00:05:00

# shellcheck source=jobs/site.sh
source "${GCMAP_JOBS:-jobs}/site.sh" || exit

exec "${MPIRUN[@]}" gcmap selftest --device "$DEVICE" "$@"
