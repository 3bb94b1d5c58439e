// A study's formulas as the engines run them: one graph, and the nodes that matter to each part of a step.
//
// The start
//   1. Arrays take their `initial` values, in order; an `array` input there is an earlier array's initial value.
//   2. The reductions of Stage::start are formed, and each field's ring is filled with its `before`.
//   3. t = 0 is evaluated.
// Evaluating t
//   1. Each map works out the `halo_values` values and the terms of Stage::fields. They hold no `field` or `neighbour`.
//   2. The fields are worked out in order, each from those reductions and earlier fields, and enter their rings.
//   3. From the end of the transient on: the reductions of Stage::observe, then of Stage::observe_again; the series
//      enter their statistics; series, trajectories and histograms are recorded where they are due.
// A step
//   Every array with a `next` takes that value, all at once; it holds no `reduced`. Then t + 1 is evaluated.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formula/graph.hpp"
#include "kernels/shared/reduction.hpp"
#include "study/study.hpp"

namespace gcmap::model {

enum class Stage { start, fields, observe, observe_again };

// One number for each map. `initial` and `next` have the array's precision, and any scope.
struct Array {
  enum class Role { state, quenched, average, tangent };

  std::string name;
  Role role = Role::state;
  Precision precision = Precision::f64;
  std::optional<NodeId> initial;  // none: the values come from `source`
  std::optional<study::FileInput> source;
  std::optional<NodeId> next;  // none: it never changes
};

// `mean`, `var` and `where=` are formulas around these. A term has the model's precision, and any scope.
struct Reduction {
  Combine kind = Combine::sum;
  Stage stage = Stage::fields;
  NodeId term = 0;
};

// One double for each system and step, which the maps may feel.
struct Field {
  std::string name;
  NodeId value = 0;
  NodeId before = 0;       // its value before t = 0
  u64 history = 1;         // values kept: a power of two above the longest delay in the whole sweep
  bool is_checked = true;  // whether the system has diverged when it is not finite
};

// A double that depends on no map.
struct Scalar {
  std::string name;
  NodeId value = 0;
};

// One call of `uniform`, `normal` or `cauchy` in the text. A draw of Scope::step is common to the whole system.
struct RandomStream {
  u64 id = 0;             // from the entry's name and the call's place in it
  bool at_start = false;  // drawn once, for the step kBeforeStart
  bool per_copy = false;  // differs between the copies of a system
};

// A value of Scope::map counts once for each map, any other once for the system.
struct Histogram {
  std::string name;
  NodeId value = 0;  // a double
  Bins bins;
};

// A number that a system is given.
struct Parameter {
  std::string name;
  double value = 0;
  std::optional<size_t> axis;  // the axis of the sweep that gives the value instead
};

// Where a model holds its tangent vector, which is stored divided by a power of two that keeps it in range.
struct Tangent {
  struct Part {
    u32 field = 0;
    std::vector<NodeId> delays;  // at which the maps feel it
  };

  std::vector<u32> arrays;
  std::vector<Part> fields;
  u32 squares = 0;   // the field that sums the squares of the arrays
  u32 scale = 0;     // the field by which the step from t multiplies them
  u32 exponent = 0;  // the field that holds, at t, the power of two by which the values at t + 1 are divided

  // For messages: the operations whose slope can be infinite, such as "sqrt in update.x (study.toml:4:6)".
  std::vector<std::string> singularities;
  std::vector<std::string> saturations;  // likewise, those whose slope is never 0, but can round to 0
};

struct Model {
  Graph graph;
  std::vector<std::string> origins;      // for messages, the entry that each node of the study's own formulas came from
  Precision precision = Precision::f64;  // of the state, and of the fold within a tile

  std::vector<Parameter> parameters;
  std::vector<RandomStream> streams;
  std::vector<Array> arrays;
  std::vector<NodeId> halo_values;  // what neighbours see of a map, in the model's precision or in double
  int halo_width = 0;               // the largest |offset| of a `neighbour`
  std::vector<Reduction> reductions;
  std::vector<Field> fields;

  std::vector<Scalar> series;     // the study's fields, then its observables
  std::vector<u32> trajectories;  // the arrays that are recorded against time
  std::vector<Histogram> histograms;
  std::vector<Scalar> derived;  // the parameters that are formulas of swept ones

  // Each system runs as this many neighbouring members of a batch, which differ only in their tangent vector.
  u64 copies = 1;
  std::optional<Tangent> tangent;
};

// Parses and checks the formulas, for every point of the sweep, and applies the transforms. Throws InputError.
Model build_model(const Study& study);

// The value of a node of at most Scope::system.
double value_at(const Model& model, NodeId id, const study::Point& point);

}  // namespace gcmap::model

// Most folders use this, so it goes without its namespace.
namespace gcmap {
using model::Model;
}  // namespace gcmap
