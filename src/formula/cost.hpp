// What each operation costs. Every estimate of time, on CPUs and GPUs, starts from this one table.
#pragma once

#include "formula/graph.hpp"

namespace gcmap::formula {

// In units of one addition in double precision.
double cost_of(const Node& node);

// Whether the node is an elementary function or a random draw, which costs far more than loading a stored value.
bool is_expensive(const Node& node);

}  // namespace gcmap::formula
