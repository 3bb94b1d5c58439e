// All kinds of diagnostics that gcmap has.
#pragma once

#include "study/schema.hpp"

namespace gcmap::diagnostics {

struct Module;

const std::vector<Module>& modules();

// Every table that a study may have, those of the diagnostics included.
const study::Schema& schema();

}  // namespace gcmap::diagnostics
