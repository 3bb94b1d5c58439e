// How values that are constant for a system vary over the sweep. `value_at` in model.hpp evaluates one at a single
// point.
#pragma once

#include <functional>

#include "base/range.hpp"
#include "model/model.hpp"

namespace gcmap::model {

// Bisects `times` for the first at which a condition holds that may also use t. Returns `times.end` if it finds none.
u64 first_time_at(const Model& model, NodeId condition, const study::Point& point, Range times);

// The axes on which the nodes depend, in ascending order. The nodes' scope must be at most Scope::system.
std::vector<size_t> axes_of(const Model& model, const Study& study, const std::vector<NodeId>& ids);

// The number of combinations of values on these axes.
u64 point_count(const Study& study, std::span<const size_t> axes);
// Describes a point of the sweep for a message, as in " at tau = 2.5". Returns "" if there are no `axes`.
std::string at_point(const Study& study, std::span<const size_t> axes, const study::Point& point);

// Calls `visit` for each combination of values on these axes. The others stay at their first value.
void for_each_point(const Study& study, std::span<const size_t> axes,
                    const std::function<void(const study::Point&)>& visit);
// The same with the node's value there.
void for_each_value(const Model& model, const Study& study, NodeId id, std::span<const size_t> axes,
                    const std::function<void(double, const study::Point&)>& visit);

// The value of a node of at most Scope::system, for a system of this many maps and these Model::parameters.
double value_with(const Model& model, NodeId id, u64 maps, std::span<const double> parameters);

struct Extremes {
  double lowest = ieee::infinity();
  double highest = -ieee::infinity();
};

// The minimum and maximum of `function` over the whole sweep. Its arguments are the values of `terms`, and it must be
// non-decreasing in each of them.
Extremes extremes_over_sweep(const Model& model, const Study& study, const std::vector<NodeId>& terms,
                             const std::function<double(std::span<const double>)>& function);

}  // namespace gcmap::model
