#include "run/batch_state.hpp"

#include "base/log.hpp"
#include "kernels/shared/statistics.hpp"
#include "run/checkpoint_migration.hpp"

namespace gcmap::run {
namespace {

// Calls `visit(owners, maps, skip, buffer)` for pieces of this rank's share of an array. `maps` count from this rank's
// first map. Each piece is contiguous in the state dataset, and starts `skip` values after the batch's first value.
void for_each_array_piece(const engine::ActiveBatch& active, u32 array,
                          const std::function<void(Range, Range, u64, std::span<double>)>& visit) {
  const Range own = active.batch.own_maps();
  const u64 maps = active.batch.maps();
  std::vector<double> buffer;
  const auto pass_on = [&](const io::Box& piece) {
    buffer.resize(io::volume(piece));
    visit(piece[0], piece[1], piece[0].begin * maps + own.begin + piece[1].begin, buffer);
  };
  io::for_each_piece({{0, active.systems() * active.model.copies_of(array)}, {0, own.size()}}, pass_on,
                     own.size() == maps ? io::kPieceValues : std::min(io::kPieceValues, own.size()));
}

// Calls `visit(members, skip, buffer)` for pieces of the batch's scalar state.
void for_each_scalar_piece(const engine::ActiveBatch& active,
                           const std::function<void(Range, u64, std::span<double>)>& visit) {
  const u64 size = active.scalar_layout.size;
  std::vector<double> buffer;
  const auto pass_on = [&](const io::Box& piece) {
    buffer.resize(io::volume(piece) * size);
    visit(piece[0], piece[0].begin * size, buffer);
  };
  io::for_each_piece({{0, active.batch.members}}, pass_on, std::max<u64>(1, io::kPieceValues / size));
}

// A state dataset has `width` values for each system. This cuts `values`, which begin `skip` values after the batch's
// first, where the positions are not consecutive, and calls visit(position, values to skip from there, values).
template <class T, class Visit>
void for_each_stored_part(const plan::PositionList& positions, u64 width, u64 skip, std::span<T> values,
                          const Visit& visit) {
  if (values.empty()) return;
  const Range wanted{skip, skip + values.size()};
  positions.for_each({wanted.begin / width, divide_up(wanted.end, width)}, [&](Range consecutive, u64 first) {
    const Range part = intersection(wanted, {first * width, (first + consecutive.size()) * width});
    visit(consecutive.begin, part.begin - first * width, values.subspan(part.begin - skip, part.size()));
  });
}

// This text is stored in each checkpoint and compared on --resume, so changing it makes existing checkpoints unusable.
std::string contents_of(const diagnostics::PreparedStudy& prepared) {
  const Model& model = prepared.model;
  std::string text = fmt::format("copies {}\nmemory: diverged_at 1", model.copies);
  if (model.stop) text += ", stopped_at 1";
  for (const model::Field& field : model.fields) text += fmt::format(", history of {} {}", field.name, field.history);
  if (model.copies > 1) text += fmt::format(", growth {}", sizeof(qr::Growth) / sizeof(double));
  for (const model::Scalar& series : model.series) {
    text += fmt::format(", statistics of {} {}", series.name, sizeof(Statistics) / sizeof(double));
  }
  for (const model::Scalar& series : model.population_series)
    text += fmt::format(", statistics of {} in {} populations", series.name, model.populations);
  text += "\ncounts:";
  for (const model::Histogram& histogram : model.histograms)
    text += fmt::format(" {} {}", histogram.name, histogram.bins.count);
  for (const auto& [name, values] : prepared.diagnostics.state_sizes(model))
    text += fmt::format("\n{}: {}", name, values);
  return text + "\n";
}

// The accumulator of an [average] may have the same name as another array, such as the variable that it averages. It
// then gets a prefix.
std::string dataset_name(const Model& model, const model::Array& array) {
  const bool has_duplicate_name = array.role == model::Array::Role::accumulator &&
                                  std::ranges::count(model.arrays, array.name, &model::Array::name) > 1;
  return (has_duplicate_name ? "array average " : "array ") + array.name;
}

}  // namespace

io::CheckpointSchema checkpoint_schema(const diagnostics::PreparedStudy& prepared) {
  const Model& model = prepared.model;
  const engine::ScalarLayout layout(model);
  std::vector<io::StateDataset> datasets{{kScalarState, io::h5::Type::real, model.copies * layout.size},
                                         {kCounts, io::h5::Type::integer, layout.bins}};
  for (const auto& [name, values] : prepared.diagnostics.state_sizes(model))
    datasets.push_back({name, io::h5::Type::real, values});
  for (const u32 a : model.lasting_arrays())
    datasets.push_back({dataset_name(model, model.arrays[a]), io::h5::Type::real, 0, model.copies_of(a)});
  return {prepared.study, plan::SystemOrder(prepared.study), std::move(datasets), contents_of(prepared),
          [&model](const io::CheckpointSchema& schema, const std::string& contents) {
            return migration_from_format_1(model, schema, contents);
          }};
}

void store(engine::ActiveBatch& active, const plan::PositionList& positions, std::span<const u64> counts,
           io::CheckpointWriter& checkpoint) {
  const auto write = [&](const std::string& name, u64 width, u64 skip, auto values) {
    for_each_stored_part(positions, width, skip, values, [&](auto... part) { checkpoint.write(name, part...); });
  };
  const Model& model = active.model;
  for (const u32 array : model.lasting_arrays()) {
    for_each_array_piece(active, array, [&](Range owners, Range maps, u64 skip, std::span<double> values) {
      active.engine->read_array(array, owners, maps, values);
      write(dataset_name(model, model.arrays[array]), model.copies_of(array) * active.batch.maps(), skip, values);
    });
  }
  if (!active.is_first_rank()) return;
  for_each_scalar_piece(active, [&](Range members, u64 skip, std::span<double> values) {
    active.engine->read_scalar_state(members, values);
    write(kScalarState, model.copies * active.scalar_layout.size, skip, values);
  });
  write(kCounts, active.scalar_layout.bins, 0, counts);
  for (auto& [name, values] : active.diagnostic_states)
    write(name, values.size() / active.systems(), 0, std::span(values));
}

void restore(engine::ActiveBatch& active, const plan::PositionList& positions, const io::Checkpoint& checkpoint) {
  const auto read = [&](const std::string& name, u64 width, u64 skip, auto values) {
    for_each_stored_part(positions, width, skip, values, [&](auto... part) { checkpoint.read(name, part...); });
  };
  const Model& model = active.model;
  for (const u32 array : model.lasting_arrays()) {
    for_each_array_piece(active, array, [&](Range owners, Range maps, u64 skip, std::span<double> values) {
      read(dataset_name(model, model.arrays[array]), model.copies_of(array) * active.batch.maps(), skip, values);
      active.engine->write_array(array, owners, maps, values);
    });
  }
  for_each_scalar_piece(active, [&](Range members, u64 skip, std::span<double> values) {
    read(kScalarState, model.copies * active.scalar_layout.size, skip, values);
    active.engine->write_scalar_state(members, values);
  });
  if (active.is_first_rank() && active.scalar_layout.bins > 0) {
    std::vector<u64> counts(active.systems() * active.scalar_layout.bins);
    read(kCounts, active.scalar_layout.bins, 0, std::span(counts));
    active.engine->write_counts({0, active.systems()}, counts);
  }
  for (auto& [name, values] : active.diagnostic_states)
    read(name, values.size() / active.systems(), 0, std::span(values));
}

// Each read checks a whole block of the file, so the systems of a piece that can share one read do.
void read_input_files(const engine::ActiveBatch& active, const io::InputFiles& input_files) {
  const u64 first_map = active.batch.own_maps().begin;
  const u64 row_size = active.batch.maps();
  for (u32 array = 0; array < active.model.arrays.size(); ++array) {
    const std::optional<study::FileInput>& origin = active.model.arrays[array].source;
    if (!origin) continue;
    const auto row_of = [&](u64 system) {
      return origin->has_replicas ? active.system_numbers[system] % active.study.replicas : 0;
    };
    for_each_array_piece(active, array, [&](Range owners, Range maps, u64 /*skip*/, std::span<double> values) {
      Range rows;
      std::vector<double> read;
      for (u64 system = owners.begin; system < owners.end; ++system) {
        if (const u64 row = row_of(system); !rows.contains(row)) {
          rows = {row, row + 1};
          for (u64 next = system + 1; next < owners.end && row_of(next) == rows.end; ++next) ++rows.end;
          read = input_files.read(*origin, {rows.begin * row_size + first_map + maps.begin,
                                            (rows.end - 1) * row_size + first_map + maps.end});
        }
        std::copy_n(&read[(row_of(system) - rows.begin) * row_size], maps.size(),
                    &values[(system - owners.begin) * maps.size()]);
      }
      active.engine->write_array(array, owners, maps, values);
    });
  }
}

}  // namespace gcmap::run
