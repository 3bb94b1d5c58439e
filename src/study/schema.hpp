// Which tables and keys a study has, what they take, and their defaults.
#pragma once

#include "study/value.hpp"

namespace gcmap::study {

// Such as "series" and "lyapunov" for `every`.
std::vector<std::string_view> tables_with_key(std::string_view name);

bool is_key_of_inline_table(std::string_view name);  // such as `from` or `dataset`

// Refuses whatever stands at the top of a document and is no known table. `below`: what the document is laid over.
void check_tables(const Value& document, const Value& below);

// Checks every key, fills in the defaults, and leaves values and order in their one form. Names that the user
// chooses stay in the order written.
void apply_schema(Value& document);

}  // namespace gcmap::study
