// The examples at the foot of each command's --help.
#pragma once

namespace gcmap::cli::help {

constexpr const char* kMain = R"(
Examples:
  gcmap models logistic                     prints the formulas of a built-in model
  gcmap run study.toml                      writes study.h5
  gcmap plot study.h5
  mpirun -np 8 gcmap run study.toml run.N=1e10
  gcmap run --help                          every command has help of its own

Exit codes:
  0   done
  1   the machine failed: disk, GPU, memory, a lost rank
  2   the input or the command line is wrong; nothing was written
  3   the run has a single system, and it diverged
  75  stopped early with a checkpoint; continue with --resume)";

constexpr const char* kRun = R"(
Examples:
  gcmap run study.toml
  gcmap run study.toml run.N=1e8 parameters.eps=0.2 -o large.h5
  gcmap run study.toml 'sweep.a=[1.8,1.9]' 'fields.A=sum(x)'
  mpirun -np 8 gcmap run study.toml --resume --walltime 12h
  gcmap run sweep.toml --part 3/16          writes sweep.part3.h5

SIGUSR1, SIGTERM, Ctrl-C and the end of a SLURM job stop a run with a checkpoint.)";

constexpr const char* kCheck = R"(
Examples:
  gcmap check study.toml                    plans for this machine's GPU, or for an H100 if it has none
  gcmap check study.toml run.N=1e11 --ranks 16
  gcmap check study.toml --device cpu)";

constexpr const char* kMerge = R"(
Examples:
  gcmap merge sweep.part*.h5 -o sweep.h5)";

constexpr const char* kModels = R"(
Examples:
  gcmap models
  gcmap models logistic > mine.toml         a template for a model of your own)";

constexpr const char* kInfo = R"(
Examples:
  gcmap info study.h5                       also works while the run is in progress)";

constexpr const char* kSelftest = R"(
Examples:
  gcmap selftest
  mpirun -np 8 gcmap selftest --device gpu --folder "$SCRATCH")";

}  // namespace gcmap::cli::help
