// Three of the studies as loops written by hand, which use neither the Model nor the product's reductions.
#pragma once

#include "cases.hpp"

namespace gcmap::conformance {

template <class T>  // the precision of the state
Outputs logistic_by_hand(const Job& job);
Outputs ring_by_hand(const Job& job);
Outputs ones_by_hand(const Job& job);

}  // namespace gcmap::conformance
