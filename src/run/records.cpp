#include "run/records.hpp"

namespace gcmap::run {
namespace {

// A run of consecutive columns, in a dataset with the dimension `i`, whose maps are all on this rank.
struct ColumnRun {
  Range columns;
  std::vector<u64> selection_indices;  // each column's index in Batch::selection; empty means 0, 1, 2, ...

  [[nodiscard]] u64 selection_index(u64 column) const {
    return selection_indices.empty() ? column - columns.begin : selection_indices[column - columns.begin];
  }
};

// This rank's recorded maps in ascending order, counted from its first map. Empty unless the study lists the maps.
std::vector<u64> own_listed_maps(const engine::ActiveBatch& active) {
  const Range own = active.batch.own_maps();
  std::vector<u64> maps;
  for (const u64 map : active.study.trajectories->listed_maps) {
    if (own.contains(map)) maps.push_back(map - own.begin);
  }
  std::ranges::sort(maps);
  return maps;
}

std::vector<ColumnRun> column_runs_of(const engine::ActiveBatch& active) {
  const Range own = active.batch.own_maps();
  const std::vector<u64>& listed = active.study.trajectories->listed_maps;
  if (listed.empty()) return {{intersection({0, study::recorded_maps(active.study, active.batch.maps())}, own)}};
  const std::vector<u64> ascending = own_listed_maps(active);
  std::vector<ColumnRun> column_runs;
  for (u64 column = 0; column < listed.size(); ++column) {
    if (!own.contains(listed[column])) continue;
    if (column_runs.empty() || column_runs.back().columns.end != column) column_runs.push_back({{column, column}});
    ++column_runs.back().columns.end;
    column_runs.back().selection_indices.push_back(std::ranges::lower_bound(ascending, listed[column] - own.begin) -
                                                   ascending.begin());
  }
  return column_runs;
}

// The records for one dataset, indexed by [system][row][width].
struct DatasetRecords {
  const double* values;
  Range rows;
  u64 width;
  Schedule schedule;
};

// Copies some rows and columns of one system, and returns the end of the copy.
double* copy_to_buffer(const DatasetRecords& recorded, u64 system, const ColumnRun& column_run, Range rows,
                       Range columns, double* out) {
  const double* in =
      recorded.values + (system * recorded.rows.size() + rows.begin - recorded.rows.begin) * recorded.width;
  // The values are contiguous, because a piece consists either of whole rows or of part of a single row.
  if (column_run.selection_indices.empty())
    return std::copy_n(in + column_run.selection_index(columns.begin), rows.size() * columns.size(), out);
  for (u64 row = 0; row < rows.size(); ++row, in += recorded.width) {
    for (u64 column = columns.begin; column < columns.end; ++column) *out++ = in[column_run.selection_index(column)];
  }
  return out;
}

// `box` consists of the systems, the rows and, for trajectories, the columns of `column_run`.
void write_dataset(const BatchFile& file, const std::string& name, io::Box box, const DatasetRecords& recorded,
                   const ColumnRun& column_run, std::span<const engine::SystemEnd> ends) {
  std::vector<double> buffer(std::min(io::volume(box), io::kPieceValues));
  const auto write_piece = [&](const io::Box& piece) {
    const Range rows = piece[1];
    const Range columns = piece.size() > 2 ? piece[2] : column_run.columns;
    double* out = buffer.data();
    for (u64 system = piece[0].begin; system < piece[0].end; ++system) {
      const Range valid = intersection(rows, {0, recorded.schedule.rows_before(ends[system].t + 1)});
      out = copy_to_buffer(recorded, system, column_run, valid, columns, out);
      out = std::fill_n(out, (rows.size() - valid.size()) * columns.size(), ieee::nan());
    }
    file.write(name, piece, buffer.data());
  };
  for (const Range systems : systems_to_write(file.layout().dataset(name), recorded.rows.begin, ends)) {
    box.front() = systems;
    io::for_each_piece(box, write_piece);
  }
}

// `values` is [system][population][row].
void write_population_series(const BatchFile& file, const std::string& name, const double* values, Range rows,
                             std::span<const engine::SystemEnd> ends) {
  const io::ResultDataset& dataset = file.layout().dataset(name);
  const u64 populations = dataset.own.front().size;
  std::vector<double> buffer;
  const auto write_piece = [&](const io::Box& piece) {
    buffer.assign(io::volume(piece), ieee::nan());
    double* out = buffer.data();
    for (u64 system = piece[0].begin; system < piece[0].end; ++system) {
      const Range valid = intersection(piece[2], {0, dataset.schedule().value().rows_before(ends[system].t + 1)});
      for (u64 p = piece[1].begin; p < piece[1].end; ++p, out += piece[2].size())
        std::copy_n(values + (system * populations + p) * rows.size() + valid.begin - rows.begin, valid.size(), out);
    }
    file.write(name, piece, buffer.data());
  };
  for (const Range systems : systems_to_write(dataset, rows.begin, ends))
    io::for_each_piece({systems, {0, populations}, rows}, write_piece);
}

void write_quenched(const BatchFile& file, const engine::ActiveBatch& active, u32 array) {
  const std::vector<u64> listed = own_listed_maps(active);
  for (const ColumnRun& column_run : column_runs_of(active)) {
    io::for_each_piece({file.systems(), column_run.columns}, [&](const io::Box& piece) {
      const Range systems = piece[0];
      const Range columns = piece[1];
      std::vector<double> values(io::volume(piece));
      if (listed.empty())
        values = active.read_array(
            array, systems, {column_run.selection_index(columns.begin), column_run.selection_index(columns.end)});
      for (u64 c = 0; !listed.empty() && c < columns.size(); ++c) {
        const u64 map = listed[column_run.selection_index(columns.begin + c)];
        const std::vector<double> column = active.read_array(array, systems, {map, map + 1});
        for (u64 s = 0; s < column.size(); ++s) values[s * columns.size() + c] = column[s];
      }
      file.write(active.model.arrays[array].name, piece, values.data());
    });
  }
}

}  // namespace

// A few ended systems between others are included, because that costs less than another call of HDF5.
std::vector<Range> systems_to_write(const io::ResultDataset& dataset, u64 first_row,
                                    std::span<const engine::SystemEnd> ends) {
  constexpr u64 kShortestGap = 8;
  const u64 first_t = dataset.schedule().value().time(first_row);
  std::vector<Range> ranges;
  for (u64 system = 0; system < ends.size(); ++system) {
    if (dataset.is_prefilled && ends[system].t < first_t) continue;
    if (ranges.empty() || system >= ranges.back().end + kShortestGap) ranges.push_back({system, system});
    ranges.back().end = system + 1;
  }
  return ranges;
}

void write_records(const BatchFile& file, const engine::ActiveBatch& active, const engine::Records& records,
                   std::span<const engine::SystemEnd> ends) {
  const engine::Batch& batch = active.batch;
  if (const Range rows = records.series_rows; active.is_first_rank() && !rows.empty()) {
    for (size_t s = 0; s < active.model.recorded_series().size(); ++s) {
      const DatasetRecords recorded{&records.series[s * batch.systems * rows.size()], rows, 1,
                                    batch.record_times.series};
      write_dataset(file, active.model.series[s].name, {file.systems(), rows}, recorded, {{0, 1}}, ends);
    }
    for (u64 first = 0; const model::Scalar& series : active.model.recorded_population_series()) {
      write_population_series(file, series.name, &records.population_series[first], rows, ends);
      first += batch.systems * active.model.populations * rows.size();
    }
  }
  if (const Range rows = records.trajectory_rows; !records.trajectories.empty()) {
    const u64 width = batch.selection.count;
    for (const ColumnRun& column_run : column_runs_of(active)) {
      for (size_t v = 0; v < active.model.trajectories.size(); ++v) {
        const DatasetRecords recorded{&records.trajectories[v * batch.systems * rows.size() * width], rows, width,
                                      batch.record_times.trajectories};
        const std::string& name = active.model.trajectories[v].name;
        write_dataset(file, name, {file.systems(), rows, column_run.columns}, recorded, column_run, ends);
      }
    }
  }
}

void fill_later_records(const BatchFile& file, const engine::ActiveBatch& active) {
  for (const io::ResultDataset& dataset : file.layout().datasets()) {
    if (!dataset.schedule() || dataset.is_prefilled) continue;
    const Range rows{dataset.schedule()->rows_before(active.t + 1), dataset.schedule()->rows()};
    for (const ColumnRun& column_run : column_runs_of(active)) {
      file.fill(dataset.name, {file.systems(), rows, column_run.columns}, ieee::nan());
    }
  }
}

bool has_constants(const engine::ActiveBatch& active) {
  return !active.model.derived.empty() || !io::recorded_constants(active.study, active.model).empty();
}

void write_constants(const BatchFile& file, const engine::ActiveBatch& active) {
  for (const u32 array : io::recorded_constants(active.study, active.model)) write_quenched(file, active, array);
  if (!active.is_first_rank()) return;
  for (const model::Scalar& derived : active.model.derived) {
    std::vector<double> values(active.systems());
    for (u64 s = 0; s < values.size(); ++s) {
      const u64 system = active.system_numbers[s];
      const bool is_replica =
          s > 0 && system / active.study.replicas == active.system_numbers[s - 1] / active.study.replicas;
      values[s] = is_replica ? values[s - 1]
                             : model::value_at(active.model, derived.value, study::point_of(active.study, system));
    }
    file.write(derived.name, {file.systems()}, values.data());
  }
}

}  // namespace gcmap::run
