// Writes a resolved study as TOML.
#pragma once

#include "study/study.hpp"

namespace gcmap::study {

// Returns the value for `Study::text`. The schema must have been applied to the document.
std::string resolved_text(Value document);

}  // namespace gcmap::study
