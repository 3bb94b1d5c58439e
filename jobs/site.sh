# shellcheck shell=bash disable=SC2034
# Your cluster's settings. This is the only file here that you need to edit, and every job script reads it. Also run
# `source jobs/site.sh` in your login shell, so that sbatch gets the account and partition, and jobs submitted from any
# directory find this folder.

# The modules with which gcmap was built, and where it was installed.
# module load gcc cuda nccl openmpi hdf5
# export PATH=$HOME/gcmap/bin:$PATH

# export SBATCH_ACCOUNT=my-project
# export SBATCH_PARTITION=gpu

# gpu or cpu. With gpu, a job whose GPU is broken fails at once, instead of running slowly on its CPUs.
DEVICE=${GCMAP_DEVICE:-gpu}

# How many times one job may requeue itself.
MAX_REQUEUES=${GCMAP_MAX_REQUEUES:-100}

# The program that starts the ranks: mpirun, srun, or auto. After scancel or a preemption the ranks need time to write
# their checkpoint, but Open MPI 5's mpirun kills them at once. So with Open MPI 5, auto chooses srun if SLURM has PMIx.
LAUNCHER=${GCMAP_LAUNCHER:-auto}

open_mpi=$(mpirun --version 2>/dev/null | sed -n 's/.*Open MPI) \([0-9]*\).*/\1/p')
if [[ $LAUNCHER == auto ]] && ((${open_mpi:-0} >= 5)) && [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then
  LAUNCHER=srun
fi

# The ranks are not bound to cores, because each has a writer thread in addition to its compute threads.
if [[ $LAUNCHER == srun ]]; then
  # --wait ends the other ranks when one has died.
  MPIRUN=(srun --mpi=pmix --cpu-bind=none --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --wait=20)
elif ((${open_mpi:-0} >= 5)) && env --block-signal=TERM true 2>/dev/null; then
  # SLURM sends SIGTERM to the ranks too, so mpirun need not see it. Blocking it takes coreutils 8.31 or later.
  MPIRUN=(env --block-signal=TERM mpirun --bind-to none)
else
  MPIRUN=(mpirun --bind-to none)
  # After scancel, Open MPI 4 gives the ranks twice this many seconds. It also waits that long after any non-zero exit.
  # Keep it below 15: gcmap exits only 30 seconds before the time limit, and the script must still requeue the job.
  export OMPI_MCA_odls_base_sigkill_timeout=${OMPI_MCA_odls_base_sigkill_timeout:-10}
fi

GCMAP_JOBS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export GCMAP_JOBS
