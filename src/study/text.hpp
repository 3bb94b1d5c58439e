// A resolved study as text.
#pragma once

#include "study/study.hpp"

namespace gcmap::study {

// `Study::text`, from a document to which the schema has been applied.
std::string resolved_text(Value document);

}  // namespace gcmap::study
