// The oracle: model/model.hpp read literally, one member, map and node at a time. It shares nothing with the engines
// but the definitions of single operations, draws, bins and running statistics, which have tests of their own.
#pragma once

#include "cases.hpp"

namespace gcmap::conformance {

Outputs run_plain_loop(const Job& job);

}  // namespace gcmap::conformance
