// The plain loop is the reference for the engines: it evaluates a Model one member, map and node at a time. The only
// arithmetic it shares with them is single operations, random draws and running statistics, which have their own tests.
#pragma once

#include "job.hpp"

namespace gcmap::conformance {

Outputs run_plain_loop(const Job& job);

}  // namespace gcmap::conformance
