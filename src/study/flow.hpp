// What a study with [flow] has beside its formulas: the step dt, and the method of integration.
#pragma once

#include <array>
#include <optional>

#include "study/value.hpp"

namespace gcmap::study {

// An explicit Runge-Kutta method in which each stage uses only the rate of the stage before, so that a variable needs
// three copies however many stages there are. With k[s] as the rate at stage s:
//
//   x at stage s = x(t) + offsets[s] dt k[s - 1]
//   x(t + 1)     = x(t) + dt / (the sum of the weights) * (the sum of weights[s] k[s])
struct Method {
  std::string_view name;
  u32 stages = 1;
  std::array<double, 4> offsets;  // in steps; the first is 0
  std::array<double, 4> weights;
};

// The first is the default.
inline constexpr Method kMethods[] = {
    {"rk4", 4, {0, 0.5, 0.5, 1}, {1, 2, 2, 1}},
    {"heun", 2, {0, 1}, {1, 1}},
    {"euler", 1, {0}, {1}},
};

struct Flow {
  double dt = 0;
  Method method;
};

// The kinds of value of run.dt and run.method; see kinds.hpp.
void time_step(Value& value);
void method_name(Value& value);

// The table with the formulas of the variables: "flow" if the study has that, and otherwise "update".
std::string_view dynamics_table(const Value& document);

// Returns nothing for a study without [flow], and otherwise adds the default method to the document. Throws InputError
// for an entry that belongs to the other kind of study.
std::optional<Flow> read_flow(Value& document);

}  // namespace gcmap::study
