#include "io/inspect.hpp"

#include <limits>

#include "base/error.hpp"
#include "base/log.hpp"
#include "io/checkpoint.hpp"
#include "io/result.hpp"
#include "study/summary.hpp"

namespace gcmap::io {
namespace {

namespace fs = std::filesystem;

constexpr u64 kMaxValuesShown = 8;

void for_each_value(const h5::Dataset& dataset, const std::function<void(double)>& visit) {
  for_each_piece(dataset.box(), [&](const Box& piece) { std::ranges::for_each(dataset.read<double>(piece), visit); });
}

std::string line(std::string_view label, std::string_view text) { return fmt::format("  {:<22} {}\n", label, text); }

std::string describe_progress(const h5::File& file, const ResultHeader& header, Divergence diverged) {
  u64 systems = 0;
  u64 finished = 0;
  double steps = 0;
  for_each_value(file.dataset(names::kCommittedT), [&](double t) {
    ++systems;
    finished += t == double(header.last_t);
    steps += std::max(t, 0.0);
  });

  std::string text = header.complete ? "complete" : "not complete";
  if (header.parts > 1) text += fmt::format(", part {} of {}", header.part, header.parts);
  if (systems == 1) {
    return text + fmt::format(", written up to t = {} of {}{}", format_count(u64(steps)), format_count(header.last_t),
                              diverged.systems > 0 ? ", diverged at t = " + format_count(diverged.t) : "");
  }
  return text + fmt::format(", {} of {} finished ({:.0f}% of the steps), {} diverged", format_count(finished),
                            counted(systems, "system"),
                            std::floor(100 * steps / double(std::max<u64>(1, header.last_t)) / double(systems)),
                            format_count(diverged.systems));
}

std::string describe_provenance(const fs::path& path, const h5::File& file) {
  std::string text;
  for (const auto& [name, value] : file.attributes()) {
    const auto* words = std::get_if<std::string>(&value);
    if (const auto* seconds = std::get_if<double>(&value)) text += line(name, fmt::format("{:.6f}", *seconds));
    if (words != nullptr && !name.starts_with("input")) text += line(name, *words);
  }
  const fs::path checkpoint = CheckpointPaths(path).latest;
  if (fs::exists(checkpoint)) {
    text += line("checkpoint", fmt::format("{}, {}", checkpoint.string(), format_bytes(fs::file_size(checkpoint))));
  }
  return text;
}

std::string describe_ends(const h5::Dataset& coordinate) {
  const u64 size = coordinate.shape()[0];
  return fmt::format("{:.10g} ... {:.10g}", coordinate.read<double>({{0, 1}})[0],
                     coordinate.read<double>({{size - 1, size}})[0]);
}

// Lists the values if there are only a few. Otherwise it gives their range, ignoring NaN.
std::string describe_values(const h5::Dataset& dataset) {
  std::string text;
  if (volume(dataset.box()) <= kMaxValuesShown) {
    for_each_value(dataset, [&](double value) { text += fmt::format("{}{:.10g}", text.empty() ? "" : " ", value); });
    return text;
  }
  if (dataset.is_coordinate()) return describe_ends(dataset);
  double low = std::numeric_limits<double>::quiet_NaN();
  double high = low;
  for_each_value(dataset, [&](double value) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
  });
  return fmt::format("from {:.10g} to {:.10g}", low, high);
}

// A swept parameter or the bins of a histogram may have a name like that of a time axis, but they are reals.
bool is_time_axis(const h5::File& file, const std::string& name) {
  return is_time_dimension(name) ||
         (name.starts_with("t_") && file.dataset(name).element().kind == h5::Element::Kind::integer);
}

bool is_time_coordinate(const h5::Dataset& dataset, const std::string& name) {
  if (dataset.is_coordinate()) return false;
  const std::vector<std::string> dimensions = dataset.dimensions();
  return dimensions.size() == 1 && dimensions[0].starts_with('t') && name == names::time_along(dimensions[0]);
}

std::string describe_dataset(const h5::File& file, const h5::Dataset& dataset) {
  if (dataset.is_coordinate()) return fmt::format("({})  {}", dataset.shape()[0], describe_values(dataset));
  std::string names;
  bool is_record = false;  // such a dataset may be far too large to read, so only its size is shown
  for (const std::string& name : dataset.dimensions()) {
    names += (names.empty() ? "" : ", ") + name;
    is_record |= is_time_axis(file, name) || is_map_dimension(name);
  }
  const std::string content =
      is_record ? format_bytes(volume(dataset.box()) * sizeof(double)) : describe_values(dataset);
  return names.empty() ? content : fmt::format("({})  {}", names, content);
}

}  // namespace

std::string describe_result(const fs::path& file) {
  const ResultHeader header = read_header(file);
  const h5::File opened = h5::File::read(file);
  std::string study;
  bool is_flow = false;
  for (const auto& [label, text] : study::summarise_study(header.input)) {
    study += line(label, text);
    is_flow |= label == "flow";
  }
  std::string coordinates;
  std::string datasets;
  for (const std::string& name : opened.names()) {
    const h5::Dataset dataset = opened.dataset(name);
    if (is_flow && is_time_coordinate(dataset, name)) {
      coordinates += line(name, fmt::format("({})  {}", dataset.dimensions().front(), describe_ends(dataset)));
    } else {
      (dataset.is_coordinate() ? coordinates : datasets) += line(name, describe_dataset(opened, dataset));
    }
  }
  return fmt::format("{}: {}\n{}Study\n{}{}{}Datasets\n{}", file.string(),
                     describe_progress(opened, header, read_divergence(opened)), describe_provenance(file, opened),
                     study, coordinates.empty() ? "" : "Coordinates\n", coordinates, datasets);
}

std::vector<double> read_dataset(const fs::path& file, const std::string& name) {
  read_header(file);
  const h5::File opened = h5::File::read(file);
  const h5::Dataset dataset = opened.dataset(name);
  return dataset.read<double>(dataset.box());
}

}  // namespace gcmap::io
