#include "io/result.hpp"

#include <array>

#include "base/error.hpp"
#include "base/log.hpp"

namespace gcmap::io {
namespace {

namespace fs = std::filesystem;

std::vector<u64> shape_of(const std::vector<Dimension>& dimensions) {
  std::vector<u64> shape(dimensions.size());
  std::ranges::transform(dimensions, shape.begin(), &Dimension::size);
  return shape;
}

h5::Attributes attributes_of(const Timings& timings) {
  return {{"seconds_compiling", timings.compiling},
          {"seconds_stepping", timings.stepping},
          {"seconds_writing", timings.writing}};
}

bool has_time_coordinate(const Study& study, const Dimension& dimension) { return study.flow && dimension.schedule; }

void add_datasets(const h5::File& file, const ResultLayout& layout) {
  std::map<std::string, h5::Dataset> coordinates;
  for (const Dimension& dimension : layout.dimensions()) {
    h5::Dataset coordinate = file.add(dimension.name, shape_of({dimension}), dimension.type);
    coordinate.make_coordinate(dimension.name);
    if (has_time_coordinate(layout.study(), dimension)) {
      const h5::Dataset time = file.add(names::time_along(dimension.name), shape_of({dimension}), h5::Type::real);
      time.describe("t times dt");
      time.attach(0, coordinate);
    }
    coordinates.emplace(dimension.name, std::move(coordinate));
  }
  for (const auto& [entry, values] : layout.study().points) {
    const h5::Dataset dataset = file.add(entry.name, std::array{values->size()}, h5::Type::real);
    dataset.describe("the parameter at each point");
    dataset.attach(0, coordinates.at(study::Axis::kPoint));
  }
  for (const ResultDataset& declared : layout.datasets()) {
    const std::vector<Dimension> dimensions = layout.dimensions_of(declared);
    const h5::Dataset dataset = file.add(declared.name, shape_of(dimensions), declared.type);
    dataset.describe(declared.description);
    for (unsigned axis = 0; axis < dimensions.size(); ++axis) {
      dataset.attach(axis, coordinates.at(dimensions[axis].name));
      if (has_time_coordinate(layout.study(), dimensions[axis]))
        dataset.name_further_coordinate(names::time_along(dimensions[axis].name));
    }
  }
}

template <class T>
void write_coordinate(const h5::Dataset& dataset, const Dimension& dimension, comm::RoundRobin& round_robin) {
  std::vector<T> values;
  for_each_piece(dataset.box(), [&](const Box& piece) {
    if (!round_robin.is_mine()) return;
    values.resize(volume(piece));
    for (u64 k = 0; k < values.size(); ++k) values[k] = T(dimension.value(piece[0].begin + k));
    dataset.write(piece, values.data());
  });
}

template <class T>
void write_fill_value(const h5::Dataset& dataset, T fill_value, comm::RoundRobin& round_robin) {
  const std::vector<T> values(std::min(volume(dataset.box()), kPieceValues), fill_value);
  for_each_piece(dataset.box(), [&](const Box& piece) {
    if (round_robin.is_mine()) dataset.write(piece, values.data());
  });
}

}  // namespace

ResultHeader read_header(const fs::path& path) {
  if (!fs::exists(path)) throw InputError(fmt::format("there is no file {}", path.string()));
  try {
    const h5::File file = h5::File::read(path);
    if (file.find("checkpoint_format")) {
      throw InputError(fmt::format("{} is a checkpoint; name the result that it belongs to", path.string()));
    }
    if (const i64 format = file.get<i64>("format_version"); format > kResultFormat) {
      throw InputError(fmt::format("{} has format {}, and this gcmap reads formats up to {}; use a later release",
                                   path.string(), format, kResultFormat));
    }
    return {.input = file.get<std::string>("input"),
            .input_hashes = file.get<std::string>("input_hashes"),
            .last_t = u64(file.get<i64>("last_t")),
            .part = u64(file.get<i64>("part")),
            .parts = u64(file.get<i64>("parts")),
            .complete = file.get<i64>("complete") == 1};
  } catch (const FormatError& error) {
    throw InputError(fmt::format("{} is not a gcmap result, or is damaged ({})", path.string(), error.what()));
  }
}

Divergence read_divergence(const h5::File& file) {
  const h5::Dataset dataset = file.dataset(names::kDivergedAt);
  Divergence divergence;
  for_each_piece(dataset.box(), [&](const Box& piece) {
    for (const i64 t : dataset.read<i64>(piece)) {
      if (t >= 0) divergence = {divergence.systems + 1, std::max(divergence.t, u64(t))};
    }
  });
  return divergence;
}

void create_result(const fs::path& path, const ResultLayout& layout, const std::string& input_hashes,
                   const h5::Attributes& provenance) {
  h5::File file = h5::File::create(path);
  h5::Attributes attributes{
      {"format_version", kResultFormat}, {"gcmap_version", GCMAP_VERSION}, {"complete", i64{0}},
      {"input", layout.study().text},    {"input_hashes", input_hashes},   {"last_t", i64(layout.study().last_t())},
      {"part", i64(layout.part())},      {"parts", i64(layout.parts())}};
  if (!layout.study().title.empty()) attributes.emplace_back("title", layout.study().title);
  std::ranges::copy(attributes_of({}), std::back_inserter(attributes));
  std::ranges::copy(provenance, std::back_inserter(attributes));
  for (const auto& [name, value] : attributes) {
    if (!file.find(name)) file.set(name, value);
  }
  add_datasets(file, layout);
  file.close();
}

Timings read_timings(const h5::File& file) {
  return {file.get<double>("seconds_compiling"), file.get<double>("seconds_stepping"),
          file.get<double>("seconds_writing")};
}

void update_result_status(const fs::path& path, Timings timings, bool complete) {
  h5::File file = h5::File::update(path);
  timings += read_timings(file);
  for (const auto& [name, seconds] : attributes_of(timings)) file.set(name, seconds);
  file.set("complete", i64{complete});
  file.close();
}

ResultFile::ResultFile(h5::File file, const ResultLayout& layout) : layout_(layout), file_(std::move(file)) {
  const auto last_t = u64(file_.get<i64>("last_t"));
  const auto open = [&](const std::string& name) {
    if (!datasets_.contains(name)) datasets_.emplace(name, file_.dataset(name));
  };
  for (const ResultDataset& declared : layout.datasets()) {
    if (declared.schedule() && declared.schedule()->time(0) > last_t) continue;
    open(declared.name);
    for (const Dimension& dimension : layout.dimensions_of(declared)) {
      open(dimension.name);
      if (has_time_coordinate(layout.study(), dimension)) open(names::time_along(dimension.name));
    }
  }
  for (const study::PointValues& each : layout.study().points) {
    open(study::Axis::kPoint);
    open(each.entry.name);
  }
  if (const std::optional<size_t> axis = layout.chain_dimension()) combiner_.emplace(*axis);
}

void ResultFile::write_coordinates(comm::RoundRobin round_robin) const {
  for (const Dimension& dimension : layout_.dimensions()) {
    const auto write = dimension.type == h5::Type::real ? write_coordinate<double> : write_coordinate<i64>;
    write(datasets_.at(dimension.name), dimension, round_robin);
    if (!has_time_coordinate(layout_.study(), dimension)) continue;
    const auto time = [&, dt = layout_.study().flow.value().dt](u64 row) { return dimension.value(row) * dt; };
    write_coordinate<double>(datasets_.at(names::time_along(dimension.name)), {.value = time}, round_robin);
  }
  for (const auto& [entry, values] : layout_.study().points)
    write_coordinate<double>(datasets_.at(entry.name), listed_dimension(entry.name, *values, h5::Type::real),
                             round_robin);
}

void ResultFile::flush() const {
  if (combiner_) combiner_->flush();
}

void ResultFile::prefill(comm::RoundRobin round_robin) const {
  for (const ResultDataset& declared : layout_.datasets()) {
    if (!declared.is_prefilled) continue;
    const h5::Dataset& dataset = datasets_.at(declared.name);
    declared.type == h5::Type::real ? write_fill_value(dataset, ieee::nan(), round_robin)
                                    : write_fill_value(dataset, i64{-1}, round_robin);
  }
}

void ResultFile::copy_part(const ResultFile& part, const std::function<void()>& between_pieces) const {
  for (const ResultDataset& declared : layout_.datasets()) {
    for (const Range positions : part.layout_.share()) {
      for_each_piece(declared.box(positions), [&](const Box& piece) {
        for (u64 index = 0; index < layout_.study().chain_length(); ++index) {
          write(declared.name, piece, index, part.read<h5::Word>(declared.name, piece, index).data());
          between_pieces();
        }
      });
    }
  }
}

void ResultFile::copy_records(const fs::path& shorter, comm::RoundRobin round_robin) const {
  const ResultFile old(h5::File::read(shorter), layout_);
  for (const ResultDataset& declared : layout_.datasets()) {
    if (!declared.survives_lengthening || !old.datasets_.contains(declared.name)) continue;
    const std::optional<Schedule> schedule = declared.schedule();
    // With `last`, the longer run's records start at a later t, so the first rows of the old file are dropped.
    u64 dropped = 0;
    u64 kept = 0;
    if (schedule) {
      const h5::Dataset& times = old.datasets_.at(declared.own[declared.time_axis()].name);
      const u64 first_t = schedule->time(0);
      const u64 old_rows = times.shape()[0];
      dropped = first_where({0, old_rows}, [&](u64 row) { return times.read<u64>({{row, row + 1}})[0] >= first_t; });
      kept = old_rows - dropped;
    }
    for (const Range positions : layout_.share()) {
      Box box = declared.box(positions);
      const size_t time = 1 + declared.time_axis();
      if (schedule) box[time] = {0, kept};
      for_each_piece(box, [&](const Box& piece) {
        if (!round_robin.is_mine()) return;
        Box from = piece;
        if (schedule) from[time] = {piece[time].begin + dropped, piece[time].end + dropped};
        write(declared.name, piece, 0, old.read<h5::Word>(declared.name, from, 0).data());
      });
    }
  }
}

void ResultFile::close() {
  flush();
  datasets_.clear();
  file_.close();
}

}  // namespace gcmap::io
