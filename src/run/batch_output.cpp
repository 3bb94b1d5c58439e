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
  const T fill_value = std::is_integral_v<T> ? T(-1) : std::numeric_limits<T>::quiet_NaN();
  for (u64 s = 0; s < ends.size(); ++s) {
    if (ends[s].has_diverged()) std::fill_n(&values[s * width], width, fill_value);
  }
}

template <class T>
void write_in_pieces(const io::ResultFile& result, const std::string& dataset, const io::Box& box, T* values) {
  io::for_each_piece(box, [&](const io::Box& piece) {
    result.write(dataset, piece, values);
    values += io::volume(piece);
  });
}

}  // namespace

void BatchOutput::write(const std::string& dataset, Values values) {
  if (!active_.is_first_rank()) return;
  const io::ResultDataset& declared = result_.layout().dataset(dataset);
  const io::Box box = declared.box(active_.positions);
  std::visit([&](auto& all) { check_and_mask(all, declared, box, active_.ends()); }, values);
  writer_.post([&result = result_, dataset, box, values = std::move(values)]() mutable {
    std::visit([&](auto& all) { write_in_pieces(result, dataset, box, all.data()); }, values);
  });
}

// `values_of` runs on the writer thread and reads from the engine, so the main thread must wait until it is done.
void BatchOutput::write_for_each_map(const std::string& dataset, const MapValues& values_of) {
  const io::ResultDataset& declared = result_.layout().dataset(dataset);
  const u64 first_system = active_.positions.begin;
  const Range own = active_.batch.own_maps();
  writer_.run([&] {
    io::for_each_piece({active_.positions, own}, [&](const io::Box& piece) {
      const Range systems{piece[0].begin - first_system, piece[0].end - first_system};
      std::vector<double> values = values_of(systems, {piece[1].begin - own.begin, piece[1].end - own.begin});
      check_and_mask(values, declared, piece, active_.ends().subspan(systems.begin, systems.size()));
      result_.write(dataset, piece, values.data());
    });
  });
}

}  // namespace gcmap::run
