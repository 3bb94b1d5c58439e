// Builds a Model from a Study.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

class Lowering;

// How a diagnostic has the engines compute something for it. Both functions may throw InputError.
class Extension {
 public:
  virtual ~Extension() = default;

  // Adds arrays, series or histograms that are made of the study's formulas. Afterwards all that nothing uses is
  // removed, which renumbers nodes and arrays; so find them again by name, and keep no index.
  virtual void add_formulas(Lowering& /*lowering*/) {}
  // Changes the model once it is complete but for its passes.
  virtual void transform(Model& /*model*/) {}
};

// Parses the formulas, and checks them for every point of the sweep. Throws InputError.
Model build_model(const Study& study, std::span<Extension* const> extensions);

}  // namespace gcmap::model
