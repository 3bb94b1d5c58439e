// Some of the studies coded directly as C++ loops, which use neither the Model nor gcmap's own reductions.
#pragma once

#include "job.hpp"

namespace gcmap::conformance {

template <class T>  // the precision of the state
Outputs logistic_by_hand(const Job& job);
Outputs ring_by_hand(const Job& job);
Outputs oscillators_by_hand(const Job& job);
Outputs ones_by_hand(const Job& job);

}  // namespace gcmap::conformance
