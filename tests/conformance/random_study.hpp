// Studies with random formulas, which test the engines' compilers on expressions that the fixed studies lack.
#pragma once

#include <string>

namespace gcmap::conformance {

// What the formulas may use beside fields and neighbours. Populations need a system of at least 64 maps.
struct Coupling {
  bool has_windows = false;
  bool has_populations = false;
};

// Returns a study with three variables that stay finite, two fields, and sometimes an observable. A seed gives the same
// text on every machine.
std::string random_study(unsigned seed, Coupling coupling = {});

// The same for lookahead: the fields and the variables in them are polynomials, of a degree that allows a lookahead of
// 2 + seed % 3.
std::string random_polynomial_study(unsigned seed);

// Like `random_study`, but with [flow], resets and a common variable. It needs run.dt.
std::string random_flow(unsigned seed, Coupling coupling = {});

}  // namespace gcmap::conformance
