#include "drive.hpp"

#include <array>
#include <map>
#include <stdexcept>

namespace gcmap::conformance {
namespace {

struct Saved {
  std::map<u32, std::vector<double>> arrays;
  std::vector<double> scalar_state;
  std::vector<u64> counts;
};

class Driver {
 public:
  Driver(engine::Device& device, const Job& job)
      : device_(device),
        job_(job),
        layout_(job.model),
        systems_{0, job.batch.systems},
        members_{0, job.batch.members},
        maps_{0, job.batch.own_maps().size()} {}

  Outputs run(const comm::World& world) && {
    engine_ = device_.make_engine(job_.model, job_.batch);
    for (; chain_index_ < job_.study.chain_length(); ++chain_index_) {
      run_systems();
      report(world);
    }
    return std::move(outputs_);
  }

 private:
  [[nodiscard]] Range owners_of(u32 array) const { return {0, systems_.end * job_.model.copies_of(array)}; }

  void set_parameters(std::span<const double> values) {
    engine_->set_parameters(values, chain_index_ * job_.study.last_t());
  }

  void run_systems() {
    set_parameters(job_.parameters_at(chain_index_));
    if (chain_index_ == 0) write_file_arrays();
    pending_ = engine_->start();
    t_ = 0;
    if (job_.restart) {
      advance_to(job_.restart->from);
      restart_at(job_.restart->to);
    }
    if (job_.change_at) {
      advance_to(*job_.change_at);
      set_parameters(job_.changed_parameters(chain_index_));
      engine_->resume(t_);
    }
    advance_to(job_.study.last_t());
  }

  // What an engine records for a system that has stopped has no meaning.
  void drop_records_after_stops() {
    const std::vector<double> stopped_at = engine_->read_scalar(layout_.stopped_at);
    std::erase_if(outputs_, [&](const Outputs::value_type& output) {
      const OutputKey& key = output.first;
      return key.t >= job_.key_time(chain_index_, 0) && stopped_at[key.member] >= 0 &&
             key.t > job_.key_time(chain_index_, u64(stopped_at[key.member]));
    });
  }

  // It is undefined for a system that has stopped before.
  void add_localisation() {
    const std::vector<double> localisation = engine_->measure_localisation();
    const std::vector<double> stopped_at =
        job_.model.stop ? engine_->read_scalar(layout_.stopped_at) : std::vector<double>(systems_.end, -1);
    for (u64 member = 0; member < members_.end; ++member) {
      const double stop = stopped_at[member / job_.model.copies];
      if (stop < 0 || stop == double(t_))
        outputs_[{job_.key_time(chain_index_, t_), member, "localisation"}] = {localisation[member]};
    }
  }

  void write_file_arrays() {
    for (u32 a = 0; a < job_.model.arrays.size(); ++a) {
      for (u64 system = 0; !job_.model.arrays[a].initial && system < systems_.end; ++system) {
        std::vector<double> values(maps_.size());
        for (u64 k = 0; k < values.size(); ++k) values[k] = Job::file_value(system, job_.batch.own_maps().begin + k);
        const u64 cut = maps_.end / 3;
        engine_->write_array(a, {system, system + 1}, {0, cut}, std::span(values).first(cut));
        engine_->write_array(a, {system, system + 1}, {cut, maps_.end}, std::span(values).subspan(cut));
      }
    }
  }

  // The records of each call are read only after the next call, to check that they stay valid for the writer thread.
  void advance_to(u64 end) {
    while (t_ < end) {
      const std::array<u64, 4> chunks{1, 2, 7, job_.longest_chunk};
      const u64 steps = std::min(end - t_, chunks[calls_++ % chunks.size()]);
      const engine::Records records = engine_->advance(steps);
      add_records(job_, chain_index_, pending_, outputs_);
      pending_ = records;
      t_ += steps;
    }
    add_records(job_, chain_index_, pending_, outputs_);
    pending_ = {};
  }

  Saved save() {
    Saved saved{.scalar_state = std::vector<double>(members_.end * layout_.size),
                .counts = std::vector<u64>(systems_.end * layout_.bins)};
    for (const u32 a : job_.model.lasting_arrays()) {
      saved.arrays[a].resize(owners_of(a).end * maps_.end);
      engine_->read_array(a, owners_of(a), maps_, saved.arrays[a]);
    }
    engine_->read_scalar_state(members_, saved.scalar_state);
    engine_->read_counts(systems_, saved.counts);
    return saved;
  }

  void restart_at(u64 t) {
    const Saved saved = save();
    engine_.reset();
    engine_ = device_.make_engine(job_.model, job_.batch);
    set_parameters(job_.parameters_at(chain_index_));
    for (const auto& [a, values] : saved.arrays) engine_->write_array(a, owners_of(a), maps_, values);
    engine_->write_scalar_state(members_, saved.scalar_state);
    engine_->write_counts(systems_, saved.counts);
    engine_->resume(t_ = t);
  }

  void sum_histogram_rows(const comm::World& world) {
    for (auto& [key, values] : outputs_) {
      if (!key.name.starts_with("histogram ") || key.t < job_.key_time(chain_index_, 0)) continue;
      std::vector<u64> counts(values.begin(), values.end());
      world.sum(counts);
      values.assign(counts.begin(), counts.end());
    }
  }

  void report(const comm::World& world) {
    if (job_.model.stop) drop_records_after_stops();
    Saved saved = save();
    if (job_.batch.split) {
      world.sum(saved.counts);
      sum_histogram_rows(world);
    }
    const std::vector<u64> is_non_finite = engine_->find_non_finite();
    const std::vector<double> diverged_at = engine_->read_scalar(engine::ScalarLayout::kDivergedAt);
    const auto add_outputs = [&](const std::string& name, const auto& values, Range owners) {
      const u64 size = values.size() / owners.end;
      for (u64 k = 0; k < owners.end; ++k)
        outputs_[{job_.key_time(chain_index_, t_), k, name}].assign(values.data() + k * size,
                                                                    values.data() + (k + 1) * size);
    };
    for (const auto& [a, values] : saved.arrays)
      add_outputs("array " + job_.model.arrays[a].name, values, owners_of(a));
    add_outputs("scalar state", saved.scalar_state, members_);
    if (job_.model.tangent) add_localisation();
    add_outputs("counts", saved.counts, systems_);
    add_outputs("diverged at", diverged_at, systems_);
    add_outputs("non-finite", is_non_finite, systems_);
    if (job_.model.carry_over) add_outputs("unequal", engine_->find_unequal(), systems_);
  }

  engine::Device& device_;
  const Job& job_;
  engine::ScalarLayout layout_;
  Range systems_, members_, maps_;
  std::unique_ptr<Engine> engine_;
  u64 chain_index_ = 0;
  u64 t_ = 0;
  u64 calls_ = 0;
  engine::Records pending_;
  Outputs outputs_;
};

void add_rows(const std::vector<std::string>& names, u64 systems, u64 first_key_time, const Schedule& schedule,
              Range rows, u64 width, std::span<const double> values, Outputs& outputs) {
  if (values.size() != names.size() * systems * rows.size() * width)
    throw std::length_error("the records have the wrong size");
  const double* next = values.data();
  for (const std::string& name : names) {
    for (u64 system = 0; system < systems; ++system) {
      for (u64 row = rows.begin; row < rows.end; ++row, next += width) {
        std::vector<double>& output = outputs[{first_key_time + schedule.time(row), system, name}];
        output.insert(output.end(), next, next + width);  // appending exposes a row that is returned twice
      }
    }
  }
}

}  // namespace

void add_records(const Job& job, u64 chain_index, const engine::Records& records, Outputs& outputs) {
  std::vector<std::string> series(job.model.recorded_series().size(), "series ");
  std::vector<std::string> variables(job.model.trajectories.size(), "trajectory ");
  for (size_t s = 0; s < series.size(); ++s) series[s] += job.model.series[s].name;
  for (size_t v = 0; v < variables.size(); ++v) variables[v] += job.model.trajectories[v].name;
  const engine::Batch& batch = job.batch;
  const u64 first = job.key_time(chain_index, 0);
  add_rows(series, batch.systems, first, batch.record_times.series, records.series_rows, 1, records.series, outputs);
  const u64 populations = job.model.populations;
  for (u64 next = 0; const model::Scalar& each : job.model.recorded_population_series()) {
    for (u64 k = 0; k < batch.systems * populations; ++k) {
      for (u64 row = records.series_rows.begin; row < records.series_rows.end; ++row) {
        outputs[{first + batch.record_times.series.time(row), k / populations, "series " + each.name}].push_back(
            records.population_series[next++]);
      }
    }
  }
  add_rows(variables, batch.systems, first, batch.record_times.trajectories, records.trajectory_rows,
           batch.selection.count, records.trajectories, outputs);
  for (size_t h = 0; const auto& [rows, counts] : records.histograms) {
    const model::Histogram& histogram = job.model.histograms[h++];
    add_rows({"histogram " + histogram.name}, batch.systems, first, histogram.times, rows, histogram.bins.count,
             std::vector<double>(counts.begin(), counts.end()), outputs);
  }
}

Outputs run_engine(engine::Device& device, const Job& job, const comm::World& world) {
  return Driver(device, job).run(world);
}

}  // namespace gcmap::conformance
