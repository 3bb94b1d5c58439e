# shellcheck shell=bash
# run_until_done ARGUMENT...: runs `gcmap run --resume`, and requeues the job if the run is not done.

run_until_done() {
  local mpirun_pid status cancelled=false
  "${MPIRUN[@]}" gcmap run --device "$DEVICE" --resume "$@" &
  mpirun_pid=$!
  trap 'kill -USR1 "$mpirun_pid"' USR1 # SLURM sends its warning signal only to this shell
  trap 'cancelled=true' TERM           # SLURM signals the ranks itself; keep waiting while they write a checkpoint

  # A trap ends `wait` early, so wait once more for the exit code.
  while kill -0 "$mpirun_pid" 2>/dev/null; do wait "$mpirun_pid"; done
  wait "$mpirun_pid"
  status=$?

  if ((status != 75)) || $cancelled; then return "$status"; fi
  if ((${SLURM_RESTART_COUNT:-0} >= MAX_REQUEUES)); then
    echo "Not done after $MAX_REQUEUES requeues (MAX_REQUEUES in site.sh). Submit the job again to continue." >&2
    return "$status"
  fi
  echo "Not done yet: back into the queue."
  trap - TERM
  # In an array, use ARRAY_TASK: the last task's own job id equals the array's, and would requeue every task.
  scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
  return "$status"
}
