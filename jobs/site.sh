# shellcheck shell=bash disable=SC2034
# Your cluster's settings: the one file here to edit. Every job reads it. Read it into your login shell too, with
# `source jobs/site.sh`, so that sbatch gets the account and partition, and jobs find this folder from anywhere.

# The modules with which gcmap was built, and where it was installed.
# module load gcc cuda nccl openmpi hdf5
# export PATH=$HOME/gcmap/bin:$PATH

# export SBATCH_ACCOUNT=my-project
# export SBATCH_PARTITION=gpu

# gpu, so that a job whose GPU is broken fails at once, and does not crawl on its CPUs; or cpu.
DEVICE=${GCMAP_DEVICE:-gpu}

# How often one job may requeue itself.
MAX_REQUEUES=${GCMAP_MAX_REQUEUES:-100}

# What starts the ranks: mpirun, srun, or auto. After scancel or a preemption the ranks need time for their checkpoint,
# and the mpirun of Open MPI 5 kills them at once. So with that release, auto takes srun if SLURM has PMIx.
LAUNCHER=${GCMAP_LAUNCHER:-auto}

open_mpi=$(mpirun --version 2>/dev/null | sed -n 's/.*Open MPI) \([0-9]*\).*/\1/p')
if [[ $LAUNCHER == auto ]] && ((${open_mpi:-0} >= 5)) && [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then
  LAUNCHER=srun
fi

# The ranks are unbound, since each has a thread that writes beside those that step.
if [[ $LAUNCHER == srun ]]; then
  # --wait ends the other ranks when one has died.
  MPIRUN=(srun --mpi=pmix --cpu-bind=none --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --wait=20)
elif ((${open_mpi:-0} >= 5)) && env --block-signal=TERM true 2>/dev/null; then
  # SLURM sends SIGTERM to the ranks too, so mpirun need not see it. Blocking it takes coreutils 8.31 or later.
  MPIRUN=(env --block-signal=TERM mpirun --bind-to none)
else
  MPIRUN=(mpirun --bind-to none)
  # After scancel, Open MPI 4 leaves the ranks twice this many seconds. It also lingers that long after any exit but 0.
  # Keep it below 15: gcmap leaves the script only 30 seconds to requeue the job.
  export OMPI_MCA_odls_base_sigkill_timeout=${OMPI_MCA_odls_base_sigkill_timeout:-10}
fi

GCMAP_JOBS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export GCMAP_JOBS
