// The signals that ask a run to stop with a checkpoint: SIGUSR1, SIGTERM and SIGINT.
#pragma once

namespace gcmap::run {

// From now on they are noted, and no longer end the process. Call it first of all, before MPI starts.
void catch_stop_signals();

// The number of the last one that reached this rank, or 0.
int stop_signal();

}  // namespace gcmap::run
