// Hints for a key or a name that appears in the wrong table. They say which table it belongs in.
#pragma once

#include "study/schema.hpp"

namespace gcmap::study {

// The hint for a name that is not among `known`. If another table of `document` or of the schema has that name, the
// hint names that table. Otherwise it treats the name as a typo.
std::string hint_for_name(const Schema& schema, std::string_view name, std::span<const std::string> known,
                          const Value& document = {});

// The hint for a key above the first table of a file, or in an override that names no table.
std::string hint_for_key_outside_table(const Schema& schema, const Value& entry, const Value& document);

}  // namespace gcmap::study
