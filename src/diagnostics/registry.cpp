#include "diagnostics/registry.hpp"

#include "diagnostics/diagnostic.hpp"

// One line for each diagnostic: the name of its namespace and file. Add new ones at the end, because the order here is
// that of a resolved study's tables and of a checkpoint's datasets.
// clang-format off
#define GCMAP_DIAGNOSTICS(X) \
  X(statistics)              \
  X(averages)                \
  X(histograms)              \
  X(lyapunov)                \
  X(clusters)                \
  X(lookahead)               \
  X(passages)                \
  X(equal_maps)              \
  // the end of the list
// clang-format on

namespace gcmap::diagnostics {

#define GCMAP_DECLARE(name) \
  namespace name {          \
  Module definition();      \
  }
GCMAP_DIAGNOSTICS(GCMAP_DECLARE)
#undef GCMAP_DECLARE

const std::vector<Module>& modules() {
#define GCMAP_DEFINITION(name) name::definition(),
  static const std::vector<Module> all{GCMAP_DIAGNOSTICS(GCMAP_DEFINITION)};
#undef GCMAP_DEFINITION
  return all;
}

const study::Schema& schema() {
  static const study::Schema with_diagnostics = [] {
    std::vector<study::TableSchema> tables;
    for (const Module& module : modules()) {
      if (!module.table.name.empty()) tables.push_back(module.table);
    }
    return study::Schema(tables);
  }();
  return with_diagnostics;
}

}  // namespace gcmap::diagnostics
