#include "io/input_dataset.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/log.hpp"
#include "io/result_dataset.hpp"
#include "study/limits.hpp"

namespace gcmap::io {
namespace {

using Member = h5::File::Member;

h5::File open_source_file(const std::filesystem::path& path) {
  if (!exists(path)) throw InputError(fmt::format("there is no file {}", path.string()));
  try {
    return h5::File::read(path);
  } catch (const FormatError& error) {
    throw InputError(
        fmt::format("{}\n  It must be a complete HDF5 or netCDF-4 file: from h5py, from xarray's "
                    "to_netcdf(engine=\"h5netcdf\"), from "
                    "Octave's save -hdf5 or from MATLAB's save -v7.3.",
                    error.what()));
  }
}

h5::Dataset open_source_dataset(const h5::File& file, const study::FileInput& source) {
  const Member member = file.member(source.dataset);
  if (member == Member::dataset) return file.dataset(source.dataset);
  if (member == Member::none) {
    throw InputError(fmt::format("{} has no dataset '{}'; it holds: {}", source.file.string(), source.dataset,
                                 fmt::join(file.names(), ", ")));
  }
  // Octave saves each variable as a group with the members "type" and "value".
  const std::string value = source.dataset + "/value";
  if (file.member(value) == Member::dataset) return file.dataset(value);
  const std::string group = file.member(value) == Member::group ? value : source.dataset;
  throw InputError(fmt::format("'{}' in {} is a group that holds: {}\n  Name one of those, as dataset = \"{}/NAME\".",
                               group, source.file.string(), fmt::join(file.names(group), ", "), group));
}

bool is_netcdf(const h5::File& file) { return file.find("_NCProperties").has_value(); }

}  // namespace

InputDataset::InputDataset(const study::FileInput& source, std::string_view item)
    : path_(source.file),
      label_(fmt::format("'{}' in {}", source.dataset, path_)),
      file_(open_source_file(source.file)),
      dataset_(open_source_dataset(file_, source)),
      packing_(dataset_, is_netcdf(file_)),
      is_from_result_(file_.find("gcmap_version")),
      item_(item),
      has_replicas_(source.has_replicas) {
  if (dataset_.element().kind == h5::Element::Kind::other) {
    throw InputError(label_ +
                     " holds no plain numbers\n  Save an array of real numbers, integers or booleans. Strings, complex "
                     "numbers, tables and Octave's ranges are not supported.");
  }
}

InputDataset::InputDataset(const study::FileInput& source, u64 maps, u64 replicas) : InputDataset(source, "map") {
  row_size_ = maps;
  has_replicas_ ? choose_replicas(maps, replicas) : choose_record(maps);
  check_readable();
}

InputDataset::InputDataset(const study::FileInput& source) : InputDataset(source, "point") {
  const std::vector<u64>& shape = dataset_.shape();
  row_size_ = volume(dataset_.box());
  if (row_size_ == 0) throw InputError(label_ + " has no values");
  if (!shape.empty() && std::ranges::max(shape) != row_size_) {
    throw InputError(
        fmt::format("{} has the shape ({}), and is not a list\n  Save each parameter's values as a dataset of its own.",
                    label_, fmt::join(shape, ", ")));
  }
  if (row_size_ > study::limits::kPoints) {
    throw InputError(fmt::format("{} has {}; the limit is {}", label_, counted(row_size_, "value"),
                                 format_count(study::limits::kPoints)));
  }
  choose_record(row_size_);
  check_readable();
}

InputDataset::InputDataset(const study::FileInput& source, u64 populations) : InputDataset(source, "column") {
  if (dataset_.shape() != std::vector{populations, populations}) {
    throw InputError(
        fmt::format("{0} has the shape ({1}), and must have ({2}, {2})\n  Save a row and a column for each population, "
                    "or change [populations].",
                    label_, fmt::join(dataset_.shape(), ", "), populations));
  }
  is_matrix_ = true;
  rows_ = row_size_ = populations;
  record_ = dataset_.box();
  axis_ = 1;
  if (is_from_result_) check_complete();
  // A square matrix fits either way round, so no error would reveal this.
  if (!dataset_.text("MATLAB_class").empty() || file_.member(source.dataset) == Member::group) {
    notes_.push_back(label_ + " comes from MATLAB or Octave, whose columns are read as rows; save the transpose there");
  }
  check_readable();
}

void InputDataset::choose_replicas(u64 maps, u64 replicas) {
  const std::vector<u64>& shape = dataset_.shape();
  const std::vector<std::string> dimensions = dataset_.dimensions();
  // The trajectories of a result also have a time axis, of which the last record is taken.
  const bool has_times = shape.size() == 3 && is_from_result_ && is_time_dimension(dimensions[1]);
  if ((shape.size() != 2 && !has_times) || shape.front() != replicas || shape.back() != maps) {
    const std::string hint = shape.size() == 1 ? "Leave out replicas = true to give all replicas the same values."
                             : shape == std::vector{maps, replicas}
                                 ? "The maps must be its last dimension: transpose it."
                                 : "Set run.replicas and run.N to its shape.";
    throw InputError(fmt::format("{} has the shape ({}), and (replicas, N) is ({}, {})\n  {}", label_,
                                 fmt::join(shape, ", "), replicas, maps, hint));
  }
  rows_ = replicas;
  for (const u64 size : shape) record_.push_back({size - 1, size});
  axis_ = shape.size() - 1;
  if (is_from_result_) check_result(dimensions);
}

void InputDataset::check_readable() {
  if (!dataset_.is_written()) notes_.push_back(label_ + " was never written, so all its values are its fill value");
  // HDF5 skips a filter on data that it could not compress, so only a read shows whether the missing filter matters.
  if (!dataset_.missing_filter().empty()) static_cast<void>(read({0, 1}));
}

void InputDataset::choose_record(u64 maps) {
  const std::vector<u64>& shape = dataset_.shape();
  const std::vector<std::string> dimensions = dataset_.dimensions();
  const u64 values = volume(dataset_.box());
  // The maps are along the last dimension that is longer than 1, unless the dimension names of a gcmap result say
  // otherwise. Along every other dimension, the last index is used.
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 || maps == 1) axis_ = axis;
    record_.push_back({shape[axis] - 1, shape[axis]});
  }
  if (is_from_result_) check_result(dimensions);
  if (std::ranges::count_if(shape, [](u64 size) { return size > 1; }) > 2) {
    throw InputError(fmt::format(
        "{} has the shape ({}), so it is not clear which values are meant\n  Select {} from it, and save those.",
        label_, fmt::join(shape, ", "), counted(maps, "value")));
  }
  if (const u64 length = shape.empty() || values == 0 ? values : shape[axis_]; length != maps) {
    const bool fits_transposed = values > 0 && std::ranges::count(shape, maps) > 0;
    throw InputError(fmt::format("{} has {} in a record, and N is {}{}", label_, counted(length, "value"),
                                 format_count(maps),
                                 fits_transposed ? "\n  The maps must be its last dimension: transpose it." : ""));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis == axis_ || shape[axis] == 1 || (is_from_result_ && is_time_dimension(dimensions[axis]))) continue;
    notes_.push_back(fmt::format(
        "{} has {}{}, and the last row is taken; replicas = true would give each replica a row", label_,
        counted(shape[axis], "row"), dimensions[axis].empty() ? "" : fmt::format(" along '{}'", dimensions[axis])));
  }
}

void InputDataset::check_complete() {
  if (file_.find("complete") != h5::Attribute(i64{0})) return;
  // A netCDF file is a copy that the user saved, perhaps after selecting the written records.
  if (!is_netcdf(file_)) throw InputError(fmt::format("{} is not complete; finish it with --resume", path_));
  notes_.push_back(fmt::format("{} comes from a result that was not complete, whose last records may be 0", label_));
}

// Checks a dataset that comes from an earlier gcmap result. It is usable only if its values have been written, and if
// it is clear which system and which map each value belongs to.
void InputDataset::check_result(const std::vector<std::string>& dimensions) {
  // A netCDF file is a copy that the user saved, perhaps after selecting the written records or reordering the maps on
  // purpose. So it is checked less strictly than the original.
  const bool is_original = !is_netcdf(file_);
  check_complete();

  const auto of_maps = std::ranges::find_if(dimensions, is_map_dimension);
  if (of_maps != dimensions.end()) axis_ = of_maps - dimensions.begin();
  if (!dimensions.empty() && is_time_dimension(dimensions[axis_]) && dataset_.shape()[axis_] > 1) {
    notes_.push_back(label_ + " is a series in time, so each map gets the value of a different step");
  }
  u64 systems = 1;
  for (size_t axis = 0; axis < dimensions.size(); ++axis) {
    const bool may_be_sweep = !dimensions[axis].empty() && !is_time_dimension(dimensions[axis]);
    if (axis != axis_ && may_be_sweep && !(has_replicas_ && axis == 0)) systems *= dataset_.shape()[axis];
  }
  if (systems > 1) {
    throw InputError(
        fmt::format("{} holds {}; run the one that you want by itself, or select it with xarray and save it", path_,
                    counted(systems, "system")));
  }

  if (!is_original || of_maps == dimensions.end() || *of_maps != names::kRecordedMap) return;
  const h5::Dataset maps = file_.dataset(names::kRecordedMap);
  // The maps can be out of order only if the study listed them, and a longer list would not fit in a study file.
  if (maps.shape()[0] <= study::limits::kFileBytes && !std::ranges::is_sorted(maps.read<double>(maps.box()))) {
    throw InputError(
        fmt::format("{} holds its maps out of order; record them in order, or sort them by i with xarray", path_));
  }
}

std::optional<std::string> InputDataset::earlier_study() const {
  const std::optional<h5::Attribute> input = is_from_result_ ? file_.find("input") : std::nullopt;
  if (!input || !std::holds_alternative<std::string>(*input)) return std::nullopt;
  return std::get<std::string>(*input);
}

std::string InputDataset::describe_index(u64 index) const {
  if (is_matrix_) return fmt::format("row {}, {} {}", index / row_size_, item_, index % row_size_);
  return fmt::format("{} {}{}", item_, index % row_size_,
                     has_replicas_ ? fmt::format(" of replica {}", index / row_size_) : "");
}

std::vector<double> InputDataset::read(Range indices) const {
  std::vector<double> values(indices.size());
  try {
    double* next = values.data();
    for (const Box& part : boxes_of(indices, std::array{rows_, row_size_})) {
      Box box = record_;
      if (rows_ > 1) box[0] = part[0];
      if (!box.empty()) box[axis_] = part[1];
      dataset_.read(box, std::exchange(next, next + volume(part)));
    }
  } catch (const FormatError& error) {
    const std::string filter = dataset_.missing_filter();
    if (filter.empty()) throw InputError(error.what());
    throw InputError(fmt::format(
        "{} is compressed with the filter '{}', which this HDF5 lacks\n  Save it with gzip or without compression, or "
        "point HDF5_PLUGIN_PATH at the filter's plugin.",
        label_, filter));
  }
  for (u64 k = 0; k < values.size(); ++k) {
    if (const std::string_view why = packing_.why_missing(values[k]); !why.empty()) {
      throw InputError(
          fmt::format("{} has no value for {}: it holds {} there, which its {} marks as missing\n  Fill the gap. If "
                      "that number is a real value, save the values as plain floats.",
                      label_, describe_index(indices.begin + k), values[k], why));
    }
    values[k] = packing_.unpack(values[k]);
    if (std::isnan(values[k]))
      throw InputError(fmt::format("{} is NaN at {}", label_, describe_index(indices.begin + k)));
  }
  return values;
}

}  // namespace gcmap::io
