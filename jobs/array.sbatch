#!/bin/bash
# Runs a sweep as a job array, with one part and one GPU per task. A task that runs out of time is requeued.
#   array=$(sbatch --parsable --array=0-15 jobs/array.sbatch sweep.toml [more arguments of gcmap run])
#   sbatch --dependency=afterok:$array jobs/merge.sbatch sweep.h5
# To repeat parts 3 and 7 of those 16:  PARTS=16 sbatch --array=3,7 jobs/array.sbatch sweep.toml
#SBATCH --job-name=gcmap-part
#SBATCH --array=0-15
#SBATCH --nodes=1
#SBATCH --gpus-per-node=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# shellcheck source=jobs/site.sh
source "${GCMAP_JOBS:-jobs}/site.sh" || exit
# shellcheck source=jobs/until_done.sh
source "$GCMAP_JOBS/until_done.sh"

run_until_done --part "$SLURM_ARRAY_TASK_ID/${PARTS:-$SLURM_ARRAY_TASK_COUNT}" "$@"
