// Prints the statements of one generated function. Only numbers and the names of operations reach the text.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "model/model.hpp"

namespace gcmap::gpu {

// The statements may name `c` (Constants), `s` (Scalars), `indices` and `maps`. A node of Scope::map is a column of
// values, one for each of the thread's maps.
class FunctionWriter {
 public:
  // How the function reads a value that is worked out elsewhere; nothing if it must work it out itself.
  using Lookup = std::function<std::optional<std::string>(NodeId)>;

  FunctionWriter(const Model& model, std::string time, Lookup lookup);

  // An expression for a node that depends on no map, after the statements that it needs.
  std::string value(NodeId id);
  void assign(std::string_view target, NodeId id);
  void assign_per_map(std::string_view target, NodeId id);
  void line(std::string_view statement);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void require(NodeId root);
  std::string element(NodeId id) const;
  std::string call(const Node& node) const;
  std::string reduction_result(u32 reduction) const;
  std::string scalar_expression(const Node& node) const;
  void define_per_map(NodeId id);
  std::string draw_time(const Node& node) const;
  bool has_fast_division(const Node& node) const;

  const Model& model_;
  std::string time_;
  Lookup lookup_;
  std::map<NodeId, std::string> names_;
  std::set<NodeId> angles_;  // whose sine and cosine stand ready
  std::string text_;
};

std::string_view type_of(Precision precision);
std::string literal(double value, Precision precision = Precision::f64);

}  // namespace gcmap::gpu
