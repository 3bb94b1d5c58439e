// Builds a Model from a Study.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

class Lowering;

// The interface through which diagnostics add their own computations to the model. Both functions may throw InputError.
class Extension {
 public:
  virtual ~Extension() = default;

  // Adds arrays, series or histograms that are built from the study's formulas. The model is pruned afterwards, which
  // renumbers nodes and arrays, so do not keep their indices: look them up again by name.
  virtual void add_formulas(Lowering& /*lowering*/) {}
  // Changes the model after it has been pruned, and before its passes are built.
  virtual void transform(Model& /*model*/) {}
};

// Parses the formulas, and checks them for every point of the sweep. Throws InputError.
Model build_model(const Study& study, Extension& extension);

}  // namespace gcmap::model
