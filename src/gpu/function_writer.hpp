// Prints the statements of one generated device function. The text contains only numbers and the names of operations,
// never text from the user's input.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "gpu/population_layout.hpp"

namespace gcmap::gpu {

// The statements may use the variables `c` (Constants), `s` (Scalars), `indices` and `maps`. A node of Scope::map
// becomes a `PerMap` array, with one value for each map in the thread's current group. So does a node of
// Scope::population that the maps read. In a function of the populations, `p` is the present one.
class FunctionWriter {
 public:
  // Returns the expression that reads a node computed elsewhere, or nothing if this function must compute it.
  using Lookup = std::function<std::optional<std::string>(NodeId)>;

  enum class Of { maps, scalars };

  // `time` names the variable whose base is the StageTime. A function for the start has none.
  FunctionWriter(const Model& model, const PopulationLayout& populations, Of kind, std::string time, Lookup lookup);

  // Prints the statements that a node needs, and returns an expression for it. The node must depend on no map.
  std::string value(NodeId id);
  void assign(std::string_view target, NodeId id);
  void assign_per_map(std::string_view target, NodeId id);
  void line(std::string_view statement);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void require(NodeId root);
  bool is_per_map(NodeId id) const { return kind_ == Of::maps && model_.graph[id].scope >= Scope::population; }
  std::string population_input(const Node& node) const;
  std::string element(NodeId id) const;
  std::string call(const Node& node) const;
  std::string reduction_result(u32 reduction) const;
  std::string scalar_expression(const Node& node) const;
  void define_per_map(NodeId id);
  std::string step() const { return time_.empty() ? "0UL" : time_ + ".t"; }
  std::string phase() const { return time_.empty() ? "0" : time_ + ".phase()"; }
  std::string draw_time(const Node& node) const;
  bool has_fast_division(const Node& node) const;

  const Model& model_;
  const PopulationLayout& populations_;
  Of kind_;
  std::string time_;
  Lookup lookup_;
  std::map<NodeId, std::string> names_;
  std::set<NodeId> angles_;  // the nodes whose sine and cosine have already been computed
  std::string text_;
};

// The text of a whole function.
std::string function(std::string_view signature, std::string_view body);
std::string_view type_of(Precision precision);
std::string literal(double value, Precision precision = Precision::f64);

}  // namespace gcmap::gpu
