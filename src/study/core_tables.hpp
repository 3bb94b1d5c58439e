// The tables that every study may have, whichever diagnostics there are. docs/input.md describes them.
#pragma once

#include "study/schema.hpp"

namespace gcmap::study {

// In the order in which a resolved study lists them. The diagnostics' tables go before the last one.
std::span<const TableSchema> core_tables();

}  // namespace gcmap::study
