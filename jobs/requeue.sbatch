#!/bin/bash
# A run longer than the queue's time limit. The job requeues itself until the run is done:
#   sbatch --nodes=8 jobs/requeue.sbatch study.toml [more arguments of gcmap run]
#SBATCH --job-name=gcmap
#SBATCH --nodes=2
#SBATCH --gpus-per-node=4
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=12:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# shellcheck source=jobs/site.sh
source "${GCMAP_JOBS:-jobs}/site.sh" || exit
# shellcheck source=jobs/until_done.sh
source "$GCMAP_JOBS/until_done.sh"

run_until_done "$@"
