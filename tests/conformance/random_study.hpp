// Studies with random formulas, which test the engines' compilers on expressions that the fixed studies lack.
#pragma once

#include <string>

namespace gcmap::conformance {

// Returns a study with three variables that stay finite, two fields, and sometimes an observable. A seed gives the same
// text on every machine.
std::string random_study(unsigned seed);

}  // namespace gcmap::conformance
