// The schema of the tables that do not belong to a diagnostic. docs/input.md describes them.
#pragma once

#include "study/schema.hpp"

namespace gcmap::study {

// The tables are in the order in which a resolved study lists them. Schema inserts the diagnostics' tables before the
// last one.
std::span<const TableSchema> core_tables();

}  // namespace gcmap::study
