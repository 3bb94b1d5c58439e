// The signals that ask a run to stop with a checkpoint: SIGUSR1, SIGTERM and SIGINT.
#pragma once

namespace gcmap::run {

// Installs handlers that record these signals, so that they no longer end the process. Call it before MPI starts.
void catch_stop_signals();

// The number of the last such signal that this rank has received, or 0.
int stop_signal();

}  // namespace gcmap::run
