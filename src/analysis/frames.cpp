#include "analysis/frames.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "analysis/parallel.hpp"
#include "kernels/shared/random.hpp"
#include "model/tangent.hpp"

namespace gcmap {
namespace {

// A vector that lies in the span of the others after this many passes has vanished. Each pass finds 21 more bits.
constexpr int kPassesToVanish = 4;
constexpr double kRoughlyIndependent = 1e-6;
constexpr double kWellIndependent = 0.5;
constexpr u64 kLargeFrame = 1UL << 24;  // multiplications in a pass

u64 sum_of(std::span<const u64> values) { return std::accumulate(values.begin(), values.end(), 0UL); }

double times_power_of_two(double x, double exponent) {
  return std::ldexp(x, int(std::clamp(exponent, -4096.0, 4096.0)));
}

bool has_diverged(const double* memory) { return memory[MemoryLayout::kDivergedAt] >= 0; }

// No product exceeds the larger of its rows' squares, so the diagonal speaks for the whole matrix.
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

// Neighbouring systems, read together.
struct Frames::Group {
  Range systems;
  Range members;
  std::vector<double> memory;  // [member][MemoryLayout::size]
  Matrix vectors;              // [system][copies, padded]

  Rows rows_from(u64 member, u64 count) {
    const u64 copies = members.size() / systems.size();
    return vectors.rows((member / copies - systems.begin) * round_up(copies, kRowBlock) + member % copies, count);
  }
  double* row(u64 member) { return rows_from(member, 1).data; }
  double* memory_of(u64 member) { return &memory[(member - members.begin) * (memory.size() / members.size())]; }
};

Frames::Frames(const Study& study, const Model& model, const Batch& batch, std::span<const u64> systems, Team team)
    : model_(model),
      tangent_(model.tangent.value()),
      layout_(model),
      partition_(batch.partition),
      own_maps_(batch.own_maps()),
      systems_(systems.size()),
      team_(std::move(team)),
      columns_{tangent_.arrays.size(), own_maps_.size()} {
  for (const u64 system : systems) {
    const std::vector<u64> lengths = history_lengths(model, point_of(study, system));
    history_.insert(history_.end(), lengths.begin(), lengths.end());
    columns_.common = std::max(columns_.common, sum_of(lengths));
  }
}

u64 Frames::host_bytes(const Model& model, u64 own_maps) {
  const u64 memory = MemoryLayout(model).size;  // holds the history
  if (model.copies == 1) return sizeof(double) * (memory + 2 * kGroupValues);
  const u64 row = stride_for(Columns{model.tangent.value().arrays.size(), own_maps, memory}.end());
  const u64 rows = round_up(model.copies, kRowBlock);
  return sizeof(double) * (rows * (row + row / 8 + memory + 3 * rows) + 2 * kGroupValues);
}

std::span<const u64> Frames::history_of(u64 system) const {
  return std::span(history_).subspan(system * tangent_.fields.size(), tangent_.fields.size());
}

// Times before 0 wrap around, as the rings do.
u64 Frames::slot(u32 field, u64 t) const { return layout_.ring[field] + t % model_.fields[field].ring; }

double Frames::exponent_at(const double* memory, u64 t) const { return memory[slot(tangent_.exponent, t - 1)]; }

// Calls visit(field, time) in the order of the common columns.
template <class Visit>
void Frames::for_each_history(u64 system, u64 t, Visit visit) const {
  for (size_t f = 0; f < tangent_.fields.size(); ++f) {
    for (u64 lag = 1; lag <= history_of(system)[f]; ++lag) visit(tangent_.fields[f].field, t - lag);
  }
}

double Frames::log_length(const double* memory, u64 system, u64 t) const {
  double squares = memory[slot(tangent_.squares, t)];
  double exponent = exponent_at(memory, t);
  for_each_history(system, t, [&](u32 field, u64 then) {
    const double value = memory[slot(field, then)];
    if (value == 0) return;
    const double larger = std::max(exponent, exponent_at(memory, then));
    squares = times_power_of_two(squares, 2 * (exponent - larger)) +
              times_power_of_two(value * value, 2 * (exponent_at(memory, then) - larger));
    exponent = larger;
  });
  return 0.5 * math::log(squares) + exponent * std::numbers::ln2;
}

std::vector<double> Frames::log_lengths(Engine& engine, u64 t) const {
  const u64 at_once = divide_up(kGroupValues, layout_.size);
  std::vector<double> logs(systems_);
  std::vector<double> memory(std::min(at_once, systems_) * layout_.size);
  for (u64 begin = 0; begin < systems_; begin += at_once) {
    const u64 count = std::min(at_once, systems_ - begin);
    engine.read_memory({begin, begin + count}, std::span(memory).first(count * layout_.size));
    parallel_for(count > 1024 ? team_.threads : 1, count,
                 [&](u64 s) { logs[begin + s] = log_length(&memory[s * layout_.size], begin + s, t); });
  }
  return logs;
}

// Calls visit(member, variable, first map, values) for pieces of the tangent arrays.
template <class Visit>
void Frames::for_each_piece(Engine& engine, Range members, Access access, Visit visit) const {
  const u64 at_once = divide_up(kGroupValues, members.size());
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

void Frames::replace_lost(Engine& engine, u64 t) const {
  const u64 at_once = divide_up(kGroupValues, layout_.size);
  std::vector<double> memory;
  bool written = false;
  for (u64 begin = 0; begin < systems_; begin += at_once) {
    const Range systems{begin, std::min(systems_, begin + at_once)};
    memory.resize(systems.size() * layout_.size);
    engine.read_memory(systems, memory);
    std::vector<bool> lost(systems.size());
    for (u64 s = 0; s < systems.size(); ++s) {
      double* own = &memory[s * layout_.size];
      lost[s] = !has_diverged(own) && !std::isfinite(log_length(own, begin + s, t));
      if (!lost[s]) continue;
      for (const Tangent::Part& part : tangent_.fields)
        std::fill_n(own + layout_.ring[part.field], model_.fields[part.field].ring, 0.0);
      clear_units(own, t, double(partition_.maps()));
    }
    if (std::ranges::count(lost, true) == 0) continue;
    for_each_piece(engine, systems, Access::change, [&](u64 system, u64 variable, u64 first, std::span<double> values) {
      if (lost[system - begin]) fill_randomly(values, random::stream_key(0, 0, variable), own_maps_.begin + first, t);
    });
    engine.write_memory(systems, memory);
    written = true;
  }
  if (written) engine.resume(t);
}

void Frames::load_fields(const double* memory, double* row, u64 system, u64 t) const {
  double* history = row + columns_.first_common();
  for_each_history(system, t, [&](u32 field, u64 then) {
    *history++ = times_power_of_two(memory[slot(field, then)], exponent_at(memory, then) - exponent_at(memory, t));
  });
  double* present = row + columns_.end();
  for (const Tangent::Part& part : tangent_.fields) *present++ = memory[slot(part.field, t)];
}

void Frames::store_fields(const double* row, double* memory, u64 system, u64 t) const {
  const double* history = row + columns_.first_common();
  for_each_history(system, t, [&](u32 field, u64 then) { memory[slot(field, then)] = *history++; });
  const double* present = row + columns_.end();
  for (const Tangent::Part& part : tangent_.fields) memory[slot(part.field, t)] = *present++;
  clear_units(memory, t, 1);
}

// For a vector that is stored as it is, with about this squared length.
void Frames::clear_units(double* memory, u64 t, double squares) const {
  std::fill_n(memory + layout_.ring[tangent_.exponent], model_.fields[tangent_.exponent].ring, 0.0);
  memory[slot(tangent_.scale, t)] = 1;
  memory[slot(tangent_.squares, t)] = squares;
}

void Frames::randomise(double* row, u64 key, u64 system, u64 t, bool maps_too) const {
  const auto fill = [&](u64 part, Range indices) {
    fill_randomly({row + columns_.first_of(part), indices.size()}, random::stream_key(key, 0, part), indices.begin, t);
  };
  fill(columns_.variables, {0, sum_of(history_of(system))});
  if (!maps_too) return;
  for (u64 variable = 0; variable < columns_.variables; ++variable) fill(variable, own_maps_);
  std::fill_n(row + columns_.end(), tangent_.fields.size(), 0.0);
}

// Cholesky QR, repeated while it is in doubt. What is summed is the factor that was applied, so a rough one is mended
// by the next, in this visit or a later one.
double Frames::orthonormalise_rows(Rows rows, u64 system, u64 t, bool exact, const Team& team, double* logs) const {
  // Of each row's squared length, the share outside the span of the earlier rows. Rows of zeros lose nothing.
  std::vector<double> kept(rows.count, 1.0);
  for (int pass = 1; pass <= 2 * kPassesToVanish; ++pass) {
    const auto replace = [&](u64 j, double log) {
      logs[j] += log;
      randomise(rows[j], pass * rows.count + j, system, t, true);
    };
    Matrix gram = gram_matrix(rows, columns_, partition_, team);
    if (!is_finite(gram.rows(0, rows.count))) {
      for (u64 j = 0; j < rows.count; ++j) replace(j, ieee::nan());
      continue;
    }
    const Cholesky factor(std::move(gram), rows.count, team.threads);
    factor.solve(rows, row_length());
    const double vanished = pass == kPassesToVanish ? Cholesky::kLeastIndependence : 0.0;
    for (u64 j = 0; j < rows.count; ++j) {
      logs[j] -= math::log(factor.inverse_diagonal()[j]);
      const double independence = factor.independence()[j];
      const double inverse = factor.inverse_diagonal()[j];
      if (pass == 1 && independence > 0) kept[j] = independence;
      if (pass > 1 && std::isfinite(logs[j])) kept[j] *= independence > 0 ? 1 / (inverse * inverse) : 0;
      if (independence <= vanished) replace(j, -ieee::infinity());
    }
    if (std::ranges::min(factor.independence()) >= (exact ? kWellIndependent : kRoughlyIndependent)) break;
  }
  return -0.5 * std::log2(std::ranges::min(kept));
}

double Frames::treat(Group& group, u64 system, u64 t, bool exact, const Team& team, double* logs) const {
  const u64 first = system * model_.copies;
  const u64 count = std::min(model_.copies, partition_.maps() * columns_.variables + sum_of(history_of(system)));
  const Rows rows = group.rows_from(first, count);
  for (u64 j = 0; j < count; ++j) {
    logs[j] = exponent_at(group.memory_of(first + j), t) * std::numbers::ln2;
    load_fields(group.memory_of(first + j), rows[j], system, t);
    // The engines start the history at 0, which would leave its directions out.
    if (t == 0) randomise(rows[j], j, system, t, false);
  }
  const double bits_lost = orthonormalise_rows(rows, system, t, exact, team, logs);
  for (u64 j = 0; j < count; ++j) store_fields(rows[j], group.memory_of(first + j), system, t);
  return bits_lost;
}

Frames::Factors Frames::orthonormalise(Engine& engine, u64 t, Request request) const {
  const u64 copies = model_.copies;
  const u64 rows = round_up(copies, kRowBlock);
  // The ranks of a split batch must agree on the groups.
  const u64 at_once = team_.world ? 1 : divide_up(kGroupValues, rows * (stride_for(row_length()) + layout_.size));
  Factors factors{std::vector(systems_ * copies, ieee::nan()), std::vector(systems_, 0.0)};
  bool written = false;
  for (u64 begin = 0; begin < systems_; begin += at_once) {
    Group group{.systems = {begin, std::min(systems_, begin + at_once)}};
    group.members = {begin * copies, group.systems.end * copies};
    group.memory.resize(group.members.size() * layout_.size);
    engine.read_memory(group.members, group.memory);
    std::vector<u64> chosen;
    for (u64 system = begin; system < group.systems.end; ++system) {
      if (!has_diverged(group.memory_of(system * copies))) chosen.push_back(system);
    }
    if (chosen.empty()) continue;

    group.vectors = Matrix(group.systems.size() * rows, row_length());
    for_each_piece(engine, group.members, Access::read,
                   [&](u64 member, u64 variable, u64 first, std::span<double> values) {
                     std::ranges::copy(values, group.row(member) + columns_.first_of(variable) + first);
                   });
    // Each system gets a thread, unless they are few and large enough for all threads to share one.
    const bool shared =
        chosen.size() == 1 || (chosen.size() < u64(team_.threads) && copies * copies * row_length() >= kLargeFrame);
    parallel_for(shared ? 1 : team_.threads, chosen.size(), [&](u64 k) {
      const u64 system = chosen[k];
      factors.bits_lost[system] =
          treat(group, system, t, request.exact, shared ? team_ : Team(), &factors.logs[system * copies]);
    });
    if (!request.write) continue;
    for_each_piece(
        engine, group.members, Access::write, [&](u64 member, u64 variable, u64 first, std::span<double> values) {
          std::copy_n(group.row(member) + columns_.first_of(variable) + first, values.size(), values.begin());
        });
    engine.write_memory(group.members, group.memory);
    written = true;
  }
  if (written) engine.resume(t);
  return factors;
}

}  // namespace gcmap
