#include "run/batch_output.hpp"

#include <fmt/format.h>

namespace gcmap::run {
namespace {

// Checks the number and type of the values that a diagnostic gave for `box`, and replaces those of diverged systems by
// the fill value. `ends` has one entry for each system of the box.
template <class T>
void check_and_mask(std::vector<T>& values, const io::ResultDataset& dataset, const io::Box& box,
                    std::span<const engine::SystemEnd> ends) {
  if (values.size() != io::volume(box)) {
    throw std::logic_error(fmt::format("a diagnostic gave {} values for '{}', which needs {}", values.size(),
                                       dataset.name, io::volume(box)));
  }
  if (io::h5::kTypeOf<T> != dataset.type)
    throw std::logic_error(fmt::format("a diagnostic gave '{}' values of another type than it declared", dataset.name));
  const u64 width = values.size() / ends.size();
  for (u64 s = 0; s < ends.size(); ++s) {
    if (ends[s].has_diverged() && !dataset.survives_divergence)
      std::fill_n(&values[s * width], width, io::fill_value<T>());
  }
}

}  // namespace

void BatchOutput::write(const std::string& dataset, diagnostics::Values values) {
  if (!active_.is_first_rank()) return;
  const io::ResultDataset& declared = file_.layout().dataset(dataset);
  const io::Box box = declared.box(file_.systems());
  std::visit([&](auto& all) { check_and_mask(all, declared, box, active_.ends()); }, values);
  writer_.post([file = file_, dataset, box, values = std::move(values)]() mutable {
    std::visit([&](auto& all) { file.write(dataset, box, all.data()); }, values);
  });
}

void BatchOutput::add_times(const std::string& dataset, std::vector<i64> times) {
  if (!active_.is_first_rank()) return;
  writer_.post([file = file_, dataset, times = std::move(times)] { file.add_times(dataset, times); });
}

// `values_of` runs on the writer thread and reads from the engine, so the main thread must wait until it is done.
void BatchOutput::write_for_each_map(const std::string& dataset, const MapRows& values_of) {
  const io::ResultDataset& declared = file_.layout().dataset(dataset);
  const Range own = active_.batch.own_maps();
  io::Box box = declared.box(file_.systems());
  box.back() = own;
  writer_.run([&] {
    io::for_each_piece(box, [&](const io::Box& piece) {
      const Range systems = piece[0];
      const Range entries = piece.size() > 2 ? piece[1] : Range{0, 1};
      const Range maps{piece.back().begin - own.begin, piece.back().end - own.begin};
      const auto ends = active_.ends().subspan(systems.begin, systems.size());
      if (std::ranges::all_of(ends, &engine::SystemEnd::has_diverged)) return file_.fill(dataset, piece, ieee::nan());
      std::vector<double> values = values_of(systems, entries, maps);
      check_and_mask(values, declared, piece, ends);
      file_.write(dataset, piece, values.data());
    });
  });
}

}  // namespace gcmap::run
