#include "plain_qr.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "kernels/shared/math.hpp"
#include "kernels/shared/random.hpp"
#include "model/tangent_space.hpp"
#include "tree_sum.hpp"

namespace gcmap::conformance {
namespace {

// The maps of each variable, then the delayed fields, and then the fields' present values.
using Row = std::vector<std::vector<double>>;

double dot_of_parts(const Row& a, const Row& b, Range parts, Range columns) {
  std::array<double, 4> sums{};
  for (u64 part = parts.begin; part < parts.end; ++part) {
    for (u64 c = columns.begin; c < std::min(columns.end, a[part].size()); ++c) sums[c % 4] += a[part][c] * b[part][c];
  }
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

double dot(const Row& a, const Row& b) {
  const u64 variables = a.size() - 2;
  std::vector<double> tiles;
  for (u64 first = 0; first < a[0].size(); first += kTile)
    tiles.push_back(dot_of_parts(a, b, {0, variables}, {first, first + kTile}));
  for (u64 distance = 1; distance < tiles.size(); distance *= 2) {
    for (u64 k = 0; k + distance < tiles.size(); k += 2 * distance) tiles[k] += tiles[k + distance];
  }
  return tiles[0] + dot_of_parts(a, b, {variables, variables + 1}, {0, kNever});
}

class PlainQr {
 public:
  PlainQr(const Job& job, u64 system, u64 t, bool is_new, std::span<const PlainCopy> copies)
      : job_(job), tangent_(job.model.tangent.value()), layout_(job.model), t_(t), is_new_(is_new), copies_(copies) {
    const std::vector<u64> lengths = model::history_lengths(job.model, study::point_of(job.study, system));
    for (size_t f = 0; f < lengths.size(); ++f) {
      const u64 newest = tangent_.fields[f].is_stepped ? t : t - 1;
      const u32 field = tangent_.fields[f].field;
      const u64 width = job.model.width_of(job.model.fields[field]);
      for (u64 k = 0; k < lengths[f] * width; ++k) delayed_.push_back({field, newest - k / width, k % width});
      for (u64 p = 0; p < width; ++p) present_.push_back({field, t, p});
    }
  }

  void run() {
    if (!state(0).has_diverged()) decompose();
    if (t_ > job_.study.transient) add_growth();
  }

 private:
  struct FieldValue {
    u32 field;
    u64 t;
    u64 population;
  };

  [[nodiscard]] double& value_of(u64 j, FieldValue which) const {
    return state(j).field(which.field, which.t, which.population);
  }

  void decompose() {
    const u64 count = std::min<u64>(copies_.size(), job_.batch.maps() * tangent_.arrays.size() + delayed_.size());
    for (u64 j = 0; j < count; ++j) load(j);
    for (int iteration = 1; iteration <= 8 && !iterate(iteration);) ++iteration;
    for (u64 j = 0; j < count; ++j) store(j);
  }

  [[nodiscard]] engine::ScalarState state(u64 j) const { return {layout_, copies_[j].scalar_state.data()}; }

  void randomise(Row& row, u64 key, u64 part) const {
    for (u64 c = 0; c < row[part].size(); ++c)
      row[part][c] = random::uniform(random::stream_key(key, 0, part), c, t_).first - 0.5;
  }

  void load(u64 j) {
    const auto exponent_at = [&](u64 then) { return state(j).field(tangent_.exponent, then - 1); };
    Row& row = rows_.emplace_back();
    for (const u32 array : tangent_.arrays) row.push_back(copies_[j].arrays[array]);
    row.emplace_back();
    for (const FieldValue& each : delayed_)
      row.back().push_back(std::ldexp(value_of(j, each), int(exponent_at(each.t) - exponent_at(t_))));
    if (is_new_) randomise(row, j, row.size() - 1);
    for (size_t c = 0; c < delayed_.size(); ++c) {
      if (delayed_[c].t == t_) row.back()[c] = value_of(j, delayed_[c]);
    }
    row.emplace_back();
    for (const FieldValue& each : present_) row.back().push_back(value_of(j, each));
    logs_.push_back(exponent_at(t_) * std::numbers::ln2);
    kept_.push_back(1);
  }

  void store(u64 j) {
    for (size_t v = 0; v < tangent_.arrays.size(); ++v) {
      std::ranges::transform(rows_[j][v], copies_[j].arrays[tangent_.arrays[v]].begin(),
                             [&](double x) { return job_.model.precision == Precision::f64 ? x : double(float(x)); });
    }
    // A stepped field is either among the delayed values, or has the delay 0 and is never read.
    for (size_t c = 0; c < present_.size(); ++c) {
      if (!job_.model.fields[present_[c].field].next) value_of(j, present_[c]) = rows_[j].back()[c];
    }
    for (size_t c = 0; c < delayed_.size(); ++c) value_of(j, delayed_[c]) = rows_[j][tangent_.arrays.size()][c];
    std::ranges::fill(state(j).history(tangent_.exponent), 0.0);
    state(j).field(tangent_.scale, t_) = state(j).field(tangent_.squares, t_) = 1;
  }

  void replace(u64 j, int iteration, double log) {
    logs_[j] += log;
    for (u64 part = 0; part + 1 < rows_[j].size(); ++part) randomise(rows_[j], iteration * rows_.size() + j, part);
    std::ranges::fill(rows_[j].back(), 0.0);
  }

  // Returns whether the rows are now orthonormal enough.
  bool iterate(int iteration) {
    const u64 count = rows_.size();
    std::vector upper(count, std::vector<double>(count));
    bool is_finite = true;
    for (u64 i = 0; i < count; ++i) {
      for (u64 j = i; j < count; ++j) upper[i][j] = dot(rows_[i], rows_[j]);
      is_finite &= std::isfinite(upper[i][i]);
    }
    for (u64 j = 0; !is_finite && j < count; ++j) replace(j, iteration, std::nan(""));
    if (!is_finite) return false;

    std::vector<double> independence(count);
    for (u64 r = 0; r < count; ++r) {
      const auto eliminated = [&](const auto& element_of) {
        double sum = 0;
        for (u64 e = 0; e < r; ++e) sum += upper[e][r] * element_of(e);
        return element_of(r) - sum;
      };
      const double square = upper[r][r];
      independence[r] = square > 0 ? std::max(0x1p-42, eliminated([&](u64 e) { return upper[e][r]; }) / square) : 0;
      const double inverse = square > 0 ? 1 / (std::sqrt(independence[r]) * std::sqrt(square)) : 1;
      for (u64 c = r + 1; c < count; ++c)
        upper[r][c] = eliminated([&](u64 e) { return upper[e][c]; }) * (independence[r] > 0x1p-42 ? inverse : 0);
      for (u64 part = 0; part < rows_[r].size(); ++part) {
        for (u64 c = 0; c < rows_[r][part].size(); ++c)
          rows_[r][part][c] = eliminated([&](u64 e) { return rows_[e][part][c]; }) * inverse;
      }
      logs_[r] -= math::log(inverse);
      if (iteration == 1 && square > 0) kept_[r] = independence[r];
      if (iteration > 1 && std::isfinite(logs_[r])) kept_[r] *= square > 0 ? 1 / (inverse * inverse) : 0;
    }
    for (u64 j = 0; j < count; ++j) {
      if (independence[j] <= (iteration == 4 ? 0x1p-42 : 0)) replace(j, iteration, -HUGE_VAL);
    }
    return std::ranges::min(independence) >= (t_ == job_.study.transient ? 0.5 : 1e-6);
  }

  void add_growth() {
    logs_.resize(copies_.size(), std::nan(""));
    kept_.resize(copies_.size(), 1);
    const u64 steps_before = t_ - tangent_.every - job_.study.transient;
    for (u64 j = 0; j < copies_.size(); ++j) {
      qr::Growth& growth = state(j).growth();
      const bool begins_interval = tangent_.interval > 0 && steps_before % tangent_.interval == 0;
      growth.total += logs_[j];
      growth.of_interval = begins_interval ? logs_[j] : growth.of_interval + logs_[j];
    }
    const double bits_left =
        (job_.model.precision == Precision::f64 ? 53 : 24) + 0.5 * std::log2(std::ranges::min(kept_));
    state(0).growth().unreliable += bits_left < 6 ? 1 : 0;
  }

  const Job& job_;
  const model::Tangent& tangent_;
  engine::ScalarLayout layout_;
  u64 t_;
  bool is_new_;  // whether the vectors have no delayed values yet
  std::span<const PlainCopy> copies_;
  std::vector<FieldValue> delayed_, present_;
  std::vector<Row> rows_;
  std::vector<double> logs_, kept_;
};

}  // namespace

void plain_qr(const Job& job, u64 system, u64 t, bool is_carried_over, std::span<const PlainCopy> copies) {
  if (copies.size() == 1) return;
  const u64 every = job.model.tangent.value().every;
  if (t == 0 || t % every == job.study.transient % every)
    PlainQr(job, system, t, t == 0 && !is_carried_over, copies).run();
}

double plain_localisation(const Model& model, const PlainCopy& copy) {
  std::vector<double> squares(copy.arrays.front().size());
  for (const u32 array : model.tangent.value().arrays) {
    for (u64 map = 0; map < squares.size(); ++map) squares[map] += copy.arrays[array][map] * copy.arrays[array][map];
  }
  const double total = tree_sum(squares);
  for (double& square : squares) square *= square;
  return tree_sum(squares) / (total * total);
}

}  // namespace gcmap::conformance
