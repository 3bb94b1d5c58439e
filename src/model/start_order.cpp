#include "model/start_order.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "study/limits.hpp"
#include "study/message.hpp"

namespace gcmap::model {

// A node's operands come before it in the graph. So do the term of a reduction and the initial value of an array, as
// far as an initial value uses them, so one loop over the graph finds all rounds.
void order_start(Model& model, const Study& study) {
  std::vector<u32> round_of(model.graph.size());
  for (NodeId id = 0; id < model.graph.size(); ++id) {
    const Node& node = model.graph[id];
    for (const NodeId operand : node.operands()) round_of[id] = std::max(round_of[id], round_of[operand]);
    if (node.op == Op::reduced) round_of[id] = round_of[model.reductions[node.index].term] + 1;
    if (const auto initial = node.op == Op::array ? model.arrays[node.index].initial : std::nullopt)
      round_of[id] = round_of[*initial];
  }

  u32 last = 0;
  for (Array& array : model.arrays) {
    if (array.initial) last = std::max(last, array.start_round = round_of[*array.initial]);
  }
  for (const Reduction& reduction : model.reductions) {
    if (reduction.at_start) last = std::max(last, round_of[reduction.term]);
  }
  model.start_rounds = last + 1;
  if (last <= study::limits::kReductionsInStart) return;
  study::reject({study.initial.front().location.file},
                fmt::format("{} need {} reductions in a row, each using the one before; the limit is {}",
                            study.common.empty() ? "[quenched] and [initial]" : "[quenched], [initial] and [common]",
                            last, study::limits::kReductionsInStart));
}

}  // namespace gcmap::model
