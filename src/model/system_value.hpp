// Values that are fixed for a system (`value_at` in model.hpp gives one), seen across the sweep.
#pragma once

#include <functional>

#include "model/model.hpp"

namespace gcmap::model {

// The axes on which a node of at most Scope::system depends, ascending.
std::vector<size_t> axes_of(const Model& model, const Study& study, const std::vector<NodeId>& ids);

// Visits the node's value at each point of those axes alone. The other axes stand at their first value.
void for_each_value(const Model& model, const Study& study, NodeId id,
                    const std::function<void(double, const study::Point&)>& visit);

struct Extremes {
  double lowest = ieee::infinity();
  double highest = -ieee::infinity();
};

// Of `function` over the whole sweep. It takes the values of `terms`, and must not fall when one of them grows.
Extremes extremes_over_sweep(const Model& model, const Study& study, const std::vector<NodeId>& terms,
                             const std::function<double(std::span<const double>)>& function);

}  // namespace gcmap::model
