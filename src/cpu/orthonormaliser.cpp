#include "cpu/orthonormaliser.hpp"

#include <algorithm>
#include <cmath>

namespace gcmap::cpu {

Orthonormaliser::Orthonormaliser(const Model& model, const engine::Batch& batch, const State& state,
                                 const qr::Layout& layout, comm::Workers workers)
    : model_(model),
      state_(state),
      layout_(layout),
      arrays_(model.tangent.value().arrays),
      first_map_(batch.own_maps().begin),
      cholesky_(model.copies, {batch.partition, batch.rank}, std::move(workers)),
      widened_(model.precision == Precision::f64 ? 0 : arrays_.size() * model.copies * state.stride() * sizeof(double)),
      field_columns_(model.copies * round_up(layout.field_columns(), qr::kDotLanes)),
      vectors_{.variables = std::vector<Rows>(arrays_.size()),
               .maps = batch.own_maps().size(),
               .fields = {field_columns_.data(), round_up(layout.field_columns(), qr::kDotLanes)},
               .delayed_columns = layout.delayed_columns,
               .field_columns = layout.field_columns()},
      outcomes_(model.copies) {}

std::span<const qr::Outcome> Orthonormaliser::run(u64 system, const qr::Request& request) {
  const Range members{system * model_.copies, (system + 1) * model_.copies};
  const qr::TangentFields fields(layout_, system, state_.scalar_state(members).data(), request);
  const u32 rows = fields.rows();
  std::fill(outcomes_.begin() + rows, outcomes_.end(), qr::Outcome{ieee::nan(), 1, false});
  if (rows > 0) decompose(system, request, fields);
  if (!request.is_measured || fields.is_left_out()) return outcomes_;
  for (u32 row = 0; row < model_.copies; ++row) fields.add_growth(row, outcomes_[row].log, request.begins_interval);
  if (!qr::is_reliable(std::ranges::min(outcomes_, {}, &qr::Outcome::kept).kept, layout_.digits))
    ++fields.growth(0).unreliable;
  return outcomes_;
}

void Orthonormaliser::decompose(u64 system, const qr::Request& request, const qr::TangentFields& fields) {
  vectors_.count = fields.rows();
  load_arrays(system);
  for (u32 row = 0; row < vectors_.count; ++row) {
    outcomes_[row] = fields.first_outcome(row);
    fields.load(row, vectors_.fields[row]);
  }
  for (int iteration = 1; iterate(iteration, request, fields) && iteration < qr::kMaxIterations;) ++iteration;
  if (request.kind == qr::Kind::trial) return;
  store_arrays(system);
  for (u32 row = 0; row < vectors_.count; ++row) fields.store(row, vectors_.fields[row]);
}

// Returns whether another iteration is needed.
bool Orthonormaliser::iterate(int iteration, const qr::Request& request, const qr::TangentFields& fields) {
  const std::span<const qr::Pivot> pivots = cholesky_.factorise(vectors_);
  const bool is_finite = std::ranges::none_of(pivots, [](qr::Pivot pivot) { return std::isnan(pivot.independence); });
  bool needs_another = false;
  for (u64 row = 0; row < pivots.size(); ++row)
    needs_another |= outcomes_[row].add_iteration(iteration, request.kind, pivots[row], is_finite);
  if (request.kind == qr::Kind::trial) return false;

  cholesky_.solve(vectors_);
  for (u64 row = 0; row < pivots.size(); ++row) {
    if (!outcomes_[row].is_to_be_replaced) continue;
    const u64 key = qr::replacement_key(iteration, pivots.size(), row);
    for (u64 v = 0; v < arrays_.size(); ++v) {
      double* values = vectors_.variables[v][row];
      for (u64 map = 0; map < vectors_.maps; ++map)
        values[map] = qr::random_component(key, v, first_map_ + map, fields.time());
      std::fill(values + vectors_.maps, values + round_up(vectors_.maps, qr::kDotLanes), 0.0);
    }
    fields.replace(key, vectors_.fields[row]);
  }
  return needs_another;
}

// The steps leave arbitrary values in the padding of an array, so it is cleared here.
void Orthonormaliser::load_arrays(u64 system) {
  const bool is_single = model_.precision == Precision::f32;
  for (u64 v = 0; v < arrays_.size(); ++v) {
    std::byte* stored = state_.array(arrays_[v], system * model_.copies, 0);
    const u64 size = model_.copies * state_.stride();
    const Rows rows{is_single ? widened_.data<double>() + v * size : reinterpret_cast<double*>(stored),
                    state_.stride()};
    if (is_single) std::copy_n(reinterpret_cast<const float*>(stored), vectors_.count * rows.stride, rows.data);
    for (u64 row = 0; row < vectors_.count; ++row) {
      for (u64 column = vectors_.maps; column % qr::kDotLanes != 0; ++column) rows[row][column] = 0;
    }
    vectors_.variables[v] = rows;
  }
}

void Orthonormaliser::store_arrays(u64 system) const {
  for (u64 v = 0; model_.precision == Precision::f32 && v < arrays_.size(); ++v) {
    std::copy_n(vectors_.variables[v].data, vectors_.count * state_.stride(),
                reinterpret_cast<float*>(state_.array(arrays_[v], system * model_.copies, 0)));
  }
}

}  // namespace gcmap::cpu
