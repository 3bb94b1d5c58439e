#include "analysis/tangent_vectors.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "analysis/parallel.hpp"
#include "kernels/shared/random.hpp"
#include "model/tangent.hpp"

namespace gcmap::analysis {
namespace {

// A vector that still lies in the span of the others after this many iterations of Cholesky QR counts as having
// vanished. Each iteration resolves 21 more bits (see Cholesky::kMinIndependence).
constexpr int kIterationsToVanish = 4;
constexpr double kRoughlyIndependent = 1e-6;
constexpr double kWellIndependent = 0.5;
constexpr u64 kLargeBasis = 1UL << 24;  // multiplications in one iteration

u64 sum_of(std::span<const u64> values) { return std::accumulate(values.begin(), values.end(), 0UL); }

double times_power_of_two(double x, double exponent) {
  return std::ldexp(x, int(std::clamp(exponent, -4096.0, 4096.0)));
}

// By the Cauchy-Schwarz inequality no element exceeds the largest on the diagonal, so only the diagonal is checked.
bool is_finite(Rows gram) {
  for (u64 j = 0; j < gram.count; ++j) {
    if (!std::isfinite(gram[j][j])) return false;
  }
  return true;
}

void fill_randomly(std::span<double> values, u64 key, u64 first_index, u64 t) {
  for (u64 k = 0; k < values.size(); ++k) values[k] = random::uniform(key, first_index + k, t).first - 0.5;
}

}  // namespace

// Consecutive systems whose vectors are read from the engine together.
struct TangentVectors::HostCopy {
  Range systems;
  Range members;
  engine::ScalarStates states;
  Matrix vectors;  // [system][copies, padded]

  Rows rows_from(u64 member, u64 count) {
    const u64 copies = members.size() / systems.size();
    return vectors.rows((member / copies - systems.begin) * round_up(copies, kRowBlock) + member % copies, count);
  }
  double* row(u64 member) { return rows_from(member, 1).data; }
};

TangentVectors::TangentVectors(const engine::ActiveBatch& active)
    : model_(active.model),
      tangent_(model_.tangent.value()),
      layout_(model_),
      partition_(active.batch.partition),
      own_maps_(active.batch.own_maps()),
      systems_(active.systems()),
      workers_(active.workers),
      columns_{tangent_.arrays.size(), own_maps_.size()} {
  for (const u64 system : active.system_numbers) {
    const std::vector<u64> lengths = model::history_lengths(model_, study::point_of(active.study, system));
    history_.insert(history_.end(), lengths.begin(), lengths.end());
    columns_.common = std::max(columns_.common, sum_of(lengths));
  }
}

u64 TangentVectors::host_bytes(const Model& model, u64 own_maps) {
  const u64 scalar_state = engine::ScalarLayout(model).size;  // includes the fields' histories
  if (model.copies == 1) return sizeof(double) * (scalar_state + 2 * engine::kMaxValuesPerRead);
  const u64 row = stride_for(Columns{model.tangent.value().arrays.size(), own_maps, scalar_state}.end());
  const u64 rows = round_up(model.copies, kRowBlock);
  return sizeof(double) * (rows * (row + row / 8 + scalar_state + 3 * rows) + 2 * engine::kMaxValuesPerRead);
}

std::span<const u64> TangentVectors::history_of(u64 system) const {
  return std::span(history_).subspan(system * tangent_.fields.size(), tangent_.fields.size());
}

double TangentVectors::exponent_at(engine::ScalarState state, u64 t) const {
  return state.field(tangent_.exponent, t - 1);
}

// Calls visit(field, time) for each earlier field value that is part of the vector, in the order of the common columns.
template <class Visit>
void TangentVectors::for_each_history(u64 system, u64 t, Visit visit) const {
  for (size_t f = 0; f < tangent_.fields.size(); ++f) {
    for (u64 lag = 1; lag <= history_of(system)[f]; ++lag) visit(tangent_.fields[f].field, t - lag);
  }
}

double TangentVectors::log_length(engine::ScalarState state, u64 system, u64 t) const {
  double squares = state.field(tangent_.squares, t);
  double exponent = exponent_at(state, t);
  for_each_history(system, t, [&](u32 field, u64 then) {
    const double value = state.field(field, then);
    if (value == 0) return;
    const double larger = std::max(exponent, exponent_at(state, then));
    squares = times_power_of_two(squares, 2 * (exponent - larger)) +
              times_power_of_two(value * value, 2 * (exponent_at(state, then) - larger));
    exponent = larger;
  });
  return 0.5 * math::log(squares) + exponent * std::numbers::ln2;
}

std::vector<double> TangentVectors::log_lengths(Engine& engine, u64 t) const {
  const u64 at_once = divide_up(engine::kMaxValuesPerRead, layout_.size);
  std::vector<double> logs(systems_);
  engine::ScalarStates states(layout_);
  for (u64 begin = 0; begin < systems_; begin += at_once) {
    const u64 count = std::min(at_once, systems_ - begin);
    states.read(engine, {begin, begin + count});
    parallel_for(count > 1024 ? workers_.threads : 1, count,
                 [&](u64 s) { logs[begin + s] = log_length(states[begin + s], begin + s, t); });
  }
  return logs;
}

// Calls visit(member, variable, first map, values) for pieces of the tangent arrays.
template <class Visit>
void TangentVectors::for_each_piece(Engine& engine, Range members, Access access, Visit visit) const {
  const u64 at_once = divide_up(engine::kMaxValuesPerRead, members.size());
  std::vector<double> values;
  for (u64 variable = 0; variable < columns_.variables; ++variable) {
    for (u64 begin = 0; begin < columns_.maps; begin += at_once) {
      const Range maps{begin, std::min(columns_.maps, begin + at_once)};
      values.resize(members.size() * maps.size());
      if (access != Access::write) engine.read_array(tangent_.arrays[variable], members, maps, values);
      for (u64 m = 0; m < members.size(); ++m) {
        visit(members.begin + m, variable, begin, std::span(values).subspan(m * maps.size(), maps.size()));
      }
      if (access != Access::read) engine.write_array(tangent_.arrays[variable], members, maps, values);
    }
  }
}

void TangentVectors::replace_degenerate(Engine& engine, u64 t) const {
  const u64 at_once = divide_up(engine::kMaxValuesPerRead, layout_.size);
  engine::ScalarStates states(layout_);
  bool written = false;
  for (u64 begin = 0; begin < systems_; begin += at_once) {
    const Range systems{begin, std::min(systems_, begin + at_once)};
    states.read(engine, systems);
    std::vector<bool> is_degenerate(systems.size());
    for (u64 s = 0; s < systems.size(); ++s) {
      const engine::ScalarState state = states[begin + s];
      is_degenerate[s] = !state.has_diverged() && !std::isfinite(log_length(state, begin + s, t));
      if (!is_degenerate[s]) continue;
      for (const model::Tangent::Part& part : tangent_.fields) std::ranges::fill(state.history(part.field), 0.0);
      reset_scaling(state, t, double(partition_.maps()));
    }
    if (std::ranges::count(is_degenerate, true) == 0) continue;
    for_each_piece(engine, systems, Access::change, [&](u64 system, u64 variable, u64 first, std::span<double> values) {
      if (is_degenerate[system - begin])
        fill_randomly(values, random::stream_key(0, 0, variable), own_maps_.begin + first, t);
    });
    states.write_back(engine);
    written = true;
  }
  if (written) engine.resume(t);
}

void TangentVectors::load_fields(engine::ScalarState state, double* row, u64 system, u64 t) const {
  double* history = row + columns_.first_common();
  for_each_history(system, t, [&](u32 field, u64 then) {
    *history++ = times_power_of_two(state.field(field, then), exponent_at(state, then) - exponent_at(state, t));
  });
  double* present = row + columns_.end();
  for (const model::Tangent::Part& part : tangent_.fields) *present++ = state.field(part.field, t);
}

void TangentVectors::store_fields(const double* row, engine::ScalarState state, u64 system, u64 t) const {
  const double* history = row + columns_.first_common();
  for_each_history(system, t, [&](u32 field, u64 then) { state.field(field, then) = *history++; });
  const double* present = row + columns_.end();
  for (const model::Tangent::Part& part : tangent_.fields) state.field(part.field, t) = *present++;
  reset_scaling(state, t, 1);
}

// Marks the vector as stored without scaling. `squares` is its approximate squared length.
void TangentVectors::reset_scaling(engine::ScalarState state, u64 t, double squares) const {
  std::ranges::fill(state.history(tangent_.exponent), 0.0);
  state.field(tangent_.scale, t) = 1;
  state.field(tangent_.squares, t) = squares;
}

void TangentVectors::randomise(double* row, u64 key, u64 system, u64 t, bool maps_too) const {
  const auto fill = [&](u64 part, Range indices) {
    fill_randomly({row + columns_.first_of(part), indices.size()}, random::stream_key(key, 0, part), indices.begin, t);
  };
  fill(columns_.variables, {0, sum_of(history_of(system))});
  if (!maps_too) return;
  for (u64 variable = 0; variable < columns_.variables; ++variable) fill(variable, own_maps_);
  std::fill_n(row + columns_.end(), tangent_.fields.size(), 0.0);
}

// Repeats Cholesky QR until the rows that went into it were independent enough for the result to be accurate. `logs`
// accumulates the factors that were actually applied. So an inaccurate factor does not bias the exponents: the next
// iteration corrects it, in this call or in a later one.
double TangentVectors::orthonormalise_rows(Rows rows, u64 system, u64 t, bool exact, const comm::Workers& workers,
                                           double* logs) const {
  // For each row, the fraction of its squared length that is orthogonal to the earlier rows. It stays 1 for a row of
  // zeros, which has no bits to lose.
  std::vector<double> kept(rows.count, 1.0);
  for (int iteration = 1; iteration <= 2 * kIterationsToVanish; ++iteration) {
    const auto replace = [&](u64 j, double log) {
      logs[j] += log;
      randomise(rows[j], iteration * rows.count + j, system, t, true);
    };
    Matrix gram = gram_matrix(rows, columns_, partition_, workers);
    if (!is_finite(gram.rows(0, rows.count))) {
      for (u64 j = 0; j < rows.count; ++j) replace(j, ieee::nan());
      continue;
    }
    const Cholesky factor(std::move(gram), rows.count, workers.threads);
    factor.solve(rows, row_length());
    const double vanished = iteration == kIterationsToVanish ? Cholesky::kMinIndependence : 0.0;
    for (u64 j = 0; j < rows.count; ++j) {
      logs[j] -= math::log(factor.inverse_diagonal()[j]);
      const double independence = factor.independence()[j];
      const double inverse = factor.inverse_diagonal()[j];
      if (iteration == 1 && independence > 0) kept[j] = independence;
      if (iteration > 1 && std::isfinite(logs[j])) kept[j] *= independence > 0 ? 1 / (inverse * inverse) : 0;
      if (independence <= vanished) replace(j, -ieee::infinity());
    }
    if (std::ranges::min(factor.independence()) >= (exact ? kWellIndependent : kRoughlyIndependent)) break;
  }
  return -0.5 * std::log2(std::ranges::min(kept));
}

double TangentVectors::orthonormalise_system(HostCopy& host, u64 system, u64 t, bool exact,
                                             const comm::Workers& workers, double* logs) const {
  const u64 first = system * model_.copies;
  const u64 count = std::min(model_.copies, partition_.maps() * columns_.variables + sum_of(history_of(system)));
  const Rows rows = host.rows_from(first, count);
  for (u64 j = 0; j < count; ++j) {
    logs[j] = exponent_at(host.states[first + j], t) * std::numbers::ln2;
    load_fields(host.states[first + j], rows[j], system, t);
    // The engines initialise the history to 0, so without this the vectors would have no components along its
    // directions.
    if (t == 0) randomise(rows[j], j, system, t, false);
  }
  const double bits_lost = orthonormalise_rows(rows, system, t, exact, workers, logs);
  for (u64 j = 0; j < count; ++j) store_fields(rows[j], host.states[first + j], system, t);
  return bits_lost;
}

TangentVectors::Factors TangentVectors::orthonormalise(Engine& engine, u64 t, Request request) const {
  const u64 copies = model_.copies;
  const u64 rows = round_up(copies, kRowBlock);
  // The ranks of a split batch must read the same systems although their rows differ in length, so they take one system
  // at a time.
  const u64 at_once =
      workers_.world ? 1 : divide_up(engine::kMaxValuesPerRead, rows * (stride_for(row_length()) + layout_.size));
  Factors factors{std::vector(systems_ * copies, ieee::nan()), std::vector(systems_, 0.0)};
  bool written = false;
  for (u64 begin = 0; begin < systems_; begin += at_once) {
    const u64 end = std::min(systems_, begin + at_once);
    HostCopy host{{begin, end}, {begin * copies, end * copies}, engine::ScalarStates(layout_)};
    host.states.read(engine, host.members);
    std::vector<u64> chosen;
    for (u64 system = begin; system < host.systems.end; ++system) {
      if (!host.states[system * copies].has_diverged()) chosen.push_back(system);
    }
    if (chosen.empty()) continue;

    host.vectors = Matrix(host.systems.size() * rows, row_length());
    for_each_piece(engine, host.members, Access::read,
                   [&](u64 member, u64 variable, u64 first, std::span<double> values) {
                     std::ranges::copy(values, host.row(member) + columns_.first_of(variable) + first);
                   });
    // Each thread processes whole systems. If there are only a few large systems, all threads work on one at a time.
    const bool shared =
        chosen.size() == 1 || (chosen.size() < u64(workers_.threads) && copies * copies * row_length() >= kLargeBasis);
    parallel_for(shared ? 1 : workers_.threads, chosen.size(), [&](u64 k) {
      const u64 system = chosen[k];
      factors.bits_lost[system] = orthonormalise_system(
          host, system, t, request.exact, shared ? workers_ : comm::Workers(), &factors.logs[system * copies]);
    });
    if (!request.write) continue;
    for_each_piece(engine, host.members, Access::write,
                   [&](u64 member, u64 variable, u64 first, std::span<double> values) {
                     std::copy_n(host.row(member) + columns_.first_of(variable) + first, values.size(), values.begin());
                   });
    host.states.write_back(engine);
    written = true;
  }
  if (written) engine.resume(t);
  return factors;
}

}  // namespace gcmap::analysis
