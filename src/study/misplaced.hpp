// Says where a key or a name belongs that stands in the wrong table.
#pragma once

#include "study/schema.hpp"

namespace gcmap::study {

// For a name that is none of `known`. If `document` or the schema has it elsewhere, that is no misspelling.
std::string hint_for_name(const Schema& schema, std::string_view name, std::span<const std::string> known,
                          const Value& document = {});

// For a key that stands above the first table, or in an override without its table.
std::string hint_for_key_outside_table(const Schema& schema, const Value& entry, const Value& document);

}  // namespace gcmap::study
