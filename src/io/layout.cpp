#include "io/layout.hpp"

#include <set>

#include "base/error.hpp"
#include "base/log.hpp"

namespace gcmap::io {
namespace {

using h5::Type;

// A blank costs a second write of the dataset, so the largest go without, and `committed_t` alone speaks for them.
constexpr double kMostBlankedBytes = 64 << 20;
constexpr double kMostBytes = 0x1p62;

Dimension time_dimension(std::string name, Schedule schedule) {
  return {std::move(name), schedule.rows(), Type::integer, [=](u64 row) { return double(schedule.time(row)); }};
}

template <class T>
Dimension listed_dimension(std::string name, const std::vector<T>& values, Type type) {
  return {std::move(name), values.size(), type, [list = &values](u64 index) { return double((*list)[index]); }};
}

double bytes_of(const std::vector<Dimension>& dimensions) {
  double bytes = sizeof(double);
  for (const Dimension& dimension : dimensions) bytes *= double(dimension.size);
  return bytes;
}

}  // namespace

Box Variable::box(Range positions) const {
  Box box{positions};
  for (const Dimension& dimension : own) box.push_back({0, dimension.size});
  return box;
}

std::vector<u32> recorded_constants(const Study& study, const Model& model) {
  std::vector<u32> arrays;
  if (study::recorded_maps(study, study.maps) == 0) return arrays;
  for (u32 a = 0; a < model.arrays.size(); ++a) {
    const model::Array& array = model.arrays[a];
    if (array.role == model::Array::Role::quenched &&
        std::ranges::count(study.trajectories->variables, array.name) > 0) {
      arrays.push_back(a);
    }
  }
  return arrays;
}

ResultLayout::ResultLayout(const Study& study, const Model& model, u64 part, u64 parts)
    : study_(study), order_(study), part_(part), parts_(parts), share_(plan::share_of(study, part, parts)) {
  add_system_dimensions();
  add_series(model);
  add_maps(model);
  add_analyses(model);
  for (const model::Scalar& derived : model.derived)
    variables_.push_back({derived.name, {}, Type::real, "derived parameter"});
  variables_.push_back({"diverged_at", {}, Type::integer, "the first t at which a field was not finite, else -1"});
  variables_.push_back({"committed_t", {}, Type::integer, "the last t whose records are safely written, else -1"});
}

void ResultLayout::add_system_dimensions() {
  if (parts_ > 1) {
    u64 rows = 0;
    for (const Range positions : share_) first_rows_.push_back(std::exchange(rows, rows + positions.size()));
    systems_.push_back({"system", rows, Type::integer, [this](u64 row) {
                          const size_t at = std::ranges::upper_bound(first_rows_, row) - first_rows_.begin() - 1;
                          return double(order_.system_at(share_[at].begin + row - first_rows_[at]));
                        }});
    return;
  }
  for (const study::Axis& axis : study_.sweep) {
    systems_.push_back(listed_dimension(axis.name, axis.values, axis.name == "N" ? Type::integer : Type::real));
  }
  if (study_.replicas > 1) systems_.push_back({"replica", study_.replicas});
}

void ResultLayout::add_series(const Model& model) {
  for (const model::Scalar& series : model.series) {
    const std::string& name = series.name;
    if (study_.series.rows() > 0) {
      variables_.push_back({name, {time_dimension("t", study_.series)}, Type::real, "series", study_.series});
    }
    variables_.push_back({name + "_mean", {}, Type::real, "mean over time"});
    variables_.push_back({name + "_error", {}, Type::real, "standard error of the mean, by batch means"});
    variables_.push_back({name + "_var", {}, Type::real, "variance over time"});
    variables_.push_back({name + "_min", {}, Type::real, "minimum over time"});
    variables_.push_back({name + "_max", {}, Type::real, "maximum over time"});
  }
}

void ResultLayout::add_maps(const Model& model) {
  const auto add = [&](Variable variable) {
    // In a sweep over N, the blank is what stands where a system has no such map.
    variable.blanked = order_.groups() > 1 || bytes_of(dimensions_of(variable)) <= kMostBlankedBytes;
    if (!variable.blanked) variable.description += "; what committed_t has not yet reached reads as 0";
    variables_.push_back(std::move(variable));
  };
  if (const u64 width = study::recorded_maps(study_, study_.maps); width > 0) {
    const study::Trajectories& wanted = *study_.trajectories;
    const Dimension i =
        wanted.listed_maps.empty() ? Dimension{"i", width} : listed_dimension("i", wanted.listed_maps, Type::integer);
    const Dimension t = time_dimension("t_trajectory", wanted.schedule);
    for (const u32 array : model.trajectories) {
      if (t.size > 0) add({model.arrays[array].name, {t, i}, Type::real, "trajectories", wanted.schedule});
    }
    for (const u32 array : recorded_constants(study_, model)) {
      add({model.arrays[array].name, {i}, Type::real, "quenched values"});
    }
  }
  for (const model::Array& array : model.arrays) {
    if (array.role != model::Array::Role::average) continue;
    add({array.name + "_average", {{"map", study_.maps}}, Type::real, "each map's mean over time"});
  }
}

void ResultLayout::add_analyses(const Model& model) {
  if (study_.lyapunov) {
    const Dimension exponent{"exponent", model.copies};
    variables_.push_back({"lyapunov", {exponent}, Type::real, "Lyapunov exponents, per step"});
    variables_.push_back({"lyapunov_error", {exponent}, Type::real, "standard error of each exponent"});
  }
  if (study_.clusters) {
    const Dimension tolerance = listed_dimension("tolerance", study_.clusters->tolerances, Type::real);
    const Dimension cluster{"cluster", study_.clusters->largest};
    variables_.push_back({"clusters", {tolerance}, Type::integer, "clusters in the last state"});
    if (cluster.size > 0) {
      variables_.push_back({"cluster_sizes", {tolerance, cluster}, Type::integer, "maps in the largest clusters"});
    }
    variables_.push_back({"distinct_states", {}, Type::integer, "last states that differ in any bit"});
  }
  for (const model::Histogram& histogram : model.histograms) {
    const Bins bins = histogram.bins;
    const Dimension bin{histogram.name + "_bin", u64(bins.count), Type::real,
                        [=](u64 b) { return bins.from + (double(b) + 0.5) * (bins.to - bins.from) / bins.count; }};
    variables_.push_back({histogram.name + "_histogram", {bin}, Type::integer, "counts over the recorded steps"});
  }
}

const Variable& ResultLayout::variable(const std::string& name) const {
  return *std::ranges::find(variables_, name, &Variable::name);
}

std::vector<Dimension> ResultLayout::dimensions() const {
  std::vector<Dimension> all = systems_;
  std::set<std::string> seen;
  for (const Variable& variable : variables_) {
    for (const Dimension& dimension : variable.own) {
      if (seen.insert(dimension.name).second) all.push_back(dimension);
    }
  }
  return all;
}

std::vector<Dimension> ResultLayout::dimensions_of(const Variable& variable) const {
  std::vector<Dimension> all = systems_;
  all.insert(all.end(), variable.own.begin(), variable.own.end());
  return all;
}

u64 ResultLayout::bytes() const {
  double bytes = 0;
  for (const Dimension& dimension : dimensions()) bytes += bytes_of({dimension});
  for (const Variable& variable : variables_) bytes += bytes_of(dimensions_of(variable));
  if (bytes < kMostBytes) return u64(bytes);
  throw InputError(fmt::format(
      "the result would take {:.1e} bytes, more than a file can hold; thin [series] and [trajectories] with `every`, "
      "`last` or `maps`",
      bytes));
}

std::vector<Box> ResultLayout::locate(const Box& box) const {
  const Range positions = box.front();
  std::vector<Box> boxes;
  if (parts_ > 1) {
    const size_t at = std::ranges::upper_bound(share_, positions.begin, {}, &Range::begin) - share_.begin() - 1;
    const u64 row = first_rows_[at] + positions.begin - share_[at].begin;
    boxes = {{{row, row + positions.size()}}};
  } else {
    // A group is the whole grid with N held fixed.
    const u64 group = order_.group_of(positions.begin);
    const u64 first = order_.group(group).begin;
    const size_t n_axis = std::ranges::find(systems_, "N", &Dimension::name) - systems_.begin();
    std::vector<u64> shape;
    shape.reserve(systems_.size());
    for (const Dimension& dimension : systems_) shape.push_back(shape.size() == n_axis ? 1 : dimension.size);
    boxes = boxes_of({positions.begin - first, positions.end - first}, shape);
    for (Box& each : boxes) {
      if (n_axis < shape.size()) each[n_axis] = {group, group + 1};
    }
  }
  for (Box& each : boxes) each.insert(each.end(), box.begin() + 1, box.end());
  return boxes;
}

}  // namespace gcmap::io
