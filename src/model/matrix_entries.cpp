#include "model/matrix_entries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/shared/random.hpp"
#include "model/system_value.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"

namespace gcmap::model {
namespace {

// An entry gets the draw that the map with its index would get.
double draw(Op op, u64 key, u64 entry) {
  const random::Block block = random::philox(key, random::pair_of(entry), random::kBeforeStart);
  const random::Pair pair = op == Op::uniform  ? random::uniform_from(block)
                            : op == Op::normal ? random::normal_from(block)
                                               : random::cauchy_from(block);
  return random::is_second(entry) ? pair.second : pair.first;
}

// The draws are those of the first replica.
void check_entries(const Model& model, const Study& study, Matrix& matrix, std::span<const size_t> axes) {
  const study::Location& location = study.document["matrices"][matrix.name].location;
  std::vector<double> entries(model.populations * model.populations);
  if (const u64 points = point_count(study, axes); points * entries.size() > study::limits::kMatrixEntries) {
    study::reject(location,
                  fmt::format("matrices.{} has {} entries at each of {} points of the sweep; the limit is {} in all",
                              matrix.name, entries.size(), points, study::limits::kMatrixEntries),
                  fmt::format("keep a swept factor out of the matrix, as in eps*couple({}, A)", matrix.name));
  }
  std::vector<u64> keys(model.streams.size());
  for (size_t s = 0; s < keys.size(); ++s) keys[s] = random::stream_key(study.seed, 0, model.streams[s].id);
  std::vector<double> parameters(model.parameters.size());
  for_each_point(study, axes, [&](const study::Point& point) {
    for (size_t p = 0; p < parameters.size(); ++p) parameters[p] = model.parameters[p].at(point);
    compute_entries(model, matrix, point.maps, parameters, keys, entries);
    const u64 bad = std::ranges::find_if_not(entries, [](double x) { return std::isfinite(x); }) - entries.begin();
    if (bad == entries.size()) return;
    study::reject(location,
                  fmt::format("matrices.{} is {} in row {}, column {}{}", matrix.name,
                              std::isnan(entries[bad]) ? "NaN" : "infinite", bad / model.populations,
                              bad % model.populations, at_point(study, axes, point)),
                  "every weight must be finite; to leave out the diagonal, write where(row == column, 0, ...)");
  });
  if (matrix.differs_between_systems) return;
  matrix.listed = std::make_shared<const std::vector<double>>(std::move(entries));
  matrix.listed_inputs = inputs_of(model, matrix, parameters, keys);
}

}  // namespace

std::vector<u64> inputs_of(const Model& model, const Matrix& matrix, std::span<const double> parameters,
                           std::span<const u64> keys) {
  std::vector<u64> inputs{0};
  if (!matrix.formula) return inputs;
  for (const NodeId id : model.graph.program({&*matrix.formula, 1})) {
    const Node& node = model.graph[id];
    if (node.op == Op::parameter) inputs.push_back(ieee::to_bits(parameters[node.index]));
    if (formula::is_draw(node.op)) inputs.push_back(keys[node.index]);
  }
  return inputs;
}

void compute_entries(const Model& model, const Matrix& matrix, u64 maps, std::span<const double> parameters,
                     std::span<const u64> keys, std::span<double> entries) {
  if (!matrix.formula || inputs_of(model, matrix, parameters, keys) == matrix.listed_inputs)
    return void(std::ranges::copy(*matrix.listed, entries.begin()));
  const Graph& graph = model.graph;
  const NodeId root = *matrix.formula;
  std::vector<double> values(root + 1);
  std::vector<NodeId> of_entry;
  for (const NodeId id : graph.program({&root, 1}))
    graph[id].scope == Scope::map ? of_entry.push_back(id) : void(values[id] = value_with(model, id, maps, parameters));

  for (u64 entry = 0; entry < entries.size(); ++entry) {
    for (const NodeId id : of_entry) {
      const Node& node = graph[id];
      const std::array operands{values[node.operand[0]], values[node.operand[1]], values[node.operand[2]]};
      values[id] = node.op == Op::map_index    ? double(entry)
                   : formula::is_draw(node.op) ? draw(node.op, keys[node.index], entry)
                                               : formula::evaluate(node.op, node.precision, operands);
    }
    entries[entry] = values[root];
  }
}

void check_matrices(Model& model, const Study& study) {
  for (Matrix& matrix : model.matrices) {
    if (!matrix.formula) continue;
    const std::vector<NodeId> roots{*matrix.formula};
    const std::vector<size_t> axes = axes_of(model, study, roots);
    const bool has_draws = std::ranges::any_of(model.graph.program(roots),
                                               [&](NodeId id) { return formula::is_draw(model.graph[id].op); });
    matrix.differs_between_systems = !axes.empty() || (has_draws && study.replicas > 1);
    check_entries(model, study, matrix, axes);
  }
}

}  // namespace gcmap::model
