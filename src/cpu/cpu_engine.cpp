#include "cpu/cpu_engine.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>

#include "cpu/localisation.hpp"
#include "cpu/system_stepper.hpp"
#include "cpu/threads.hpp"

namespace gcmap::cpu {
namespace {

// The most memory that an engine may use for carried values.
constexpr u64 kCarriedBytes = 32UL << 20;

// Returns the memory for each map's carried values. They are computed anew whenever a thread changes to another copy,
// so they save nothing if that happens at every step.
u64 carried_bytes_per_map(const Model& model, const engine::Batch& batch, Threading threading) {
  if (model.copies > 1 && model.tangent.value().every == 1) return 0;
  return kCarriedBytes / (std::max(1UL, batch.own_maps().size()) * threading.over_systems * threading.over_copies);
}

class CpuEngine final : public Engine {
 public:
  CpuEngine(const Model& model, engine::Batch batch, const comm::World& world, int threads, VectorWidth width)
      : model_(model),
        batch_(std::move(batch)),
        state_(model, batch_),
        workers_{threads, batch_.split ? std::optional(world) : std::nullopt} {
    const Threading threading = choose_threading(model, batch_, threads);
    const Programs programs = compile(model, width, carried_bytes_per_map(model, batch_, threading));
    for (int k = 0; k < threading.over_systems; ++k)
      steppers_.emplace_back(model, batch_, state_, programs, threading, world);
  }

  void set_parameters(std::span<const double> values, u64 origin) override {
    origin_ = origin;
    std::ranges::copy(values, state_.parameters({0, batch_.systems}).begin());
    state_.matrices().set_parameters(values);
  }

  engine::Records start() override {
    for (u64 member = 0; member < batch_.members; ++member)
      origin_ > 0 ? state_.scalar_state_of(member).carry_over(t_) : state_.scalar_state_of(member).clear();
    std::ranges::fill(state_.counts({0, batch_.systems}), 0);
    resume(0);
    return evaluate({0, 1});
  }

  void resume(u64 t) override {
    t_ = t;
    for (SystemStepper& stepper : steppers_) stepper.invalidate();
  }

  engine::Records advance(u64 steps) override { return evaluate({t_ + 1, t_ + 1 + steps}); }

  void read_array(u32 array, Range owners, Range maps, std::span<double> values) override {
    for (u64 k = 0; k < owners.size(); ++k) {
      with_values(array, owners.begin + k, [&](const auto* stored) {
        std::copy_n(stored + maps.begin, maps.size(), values.data() + k * maps.size());
      });
    }
  }

  void write_array(u32 array, Range owners, Range maps, std::span<const double> values) override {
    for (u64 k = 0; k < owners.size(); ++k) {
      // A system that has stopped needs its orbit in both buffers.
      for (int buffer = 0; buffer < (engine::has_two_buffers(model_, array) ? 2 : 1); ++buffer) {
        state_.with_values(array, state_.array(array, owners.begin + k, buffer), [&](auto* stored) {
          std::copy_n(values.data() + k * maps.size(), maps.size(), stored + maps.begin);
        });
      }
    }
  }

  void read_scalar_state(Range members, std::span<double> values) override {
    std::ranges::copy(state_.scalar_state(members), values.begin());
  }
  std::span<const double> view_scalar_state(Range members) override { return state_.scalar_state(members); }
  void read_without_statistics(Range members, std::span<double> values) override {
    const u64 size = state_.layout().first_statistics;
    for (u64 k = 0; k < members.size(); ++k)
      std::copy_n(state_.scalar_state_of(members.begin + k).data(), size, &values[k * size]);
  }
  void write_scalar_state(Range members, std::span<const double> values) override {
    std::ranges::copy(values, state_.scalar_state(members).begin());
  }
  void read_counts(Range systems, std::span<u64> counts) override {
    std::ranges::copy(state_.counts(systems), counts.begin());
  }
  void write_counts(Range systems, std::span<const u64> counts) override {
    std::ranges::copy(counts, state_.counts(systems).begin());
  }

  std::vector<double> read_scalar(u64 offset) override {
    std::vector<double> values(batch_.systems);
    for (u64 s = 0; s < values.size(); ++s) values[s] = state_.scalar_state_of(s * model_.copies).data()[offset];
    return values;
  }

  std::vector<u64> find_non_finite() override {
    return find_in_state([](double value, double /*first*/) { return !ieee::is_finite(value); });
  }

  std::vector<u64> find_unequal() override { return find_in_state(std::not_equal_to()); }

  std::vector<qr::Outcome> orthonormalise(qr::Kind kind) override {
    std::vector<qr::Outcome> outcomes(batch_.members);
    for_each_system([&](SystemStepper& stepper, u64 system) {
      std::ranges::copy(stepper.orthonormalise(
                            system, {.t = t_, .kind = kind, .includes_stopped = true, .is_carried_over = origin_ > 0}),
                        &outcomes[system * model_.copies]);
    });
    return outcomes;
  }

  std::vector<double> measure_localisation() override {
    return cpu::measure_localisation(model_, batch_, state_, t_, workers_);
  }

 private:
  struct RecordBuffers {
    std::vector<double> series, population_series, trajectories;
    std::vector<u64> histograms;
  };

  void with_values(u32 array, u64 owner, const auto& use) const {
    state_.with_values(array, state_.array(array, owner, orbit_buffer_), use);
  }

  // For each system, whether is_wanted(value, the first map's value) holds for any value of a state variable.
  std::vector<u64> find_in_state(const auto& is_wanted) {
    const u64 maps = batch_.own_maps().size();
    std::vector<u64> found(batch_.systems);
    for_each_system([&](SystemStepper& /*stepper*/, u64 system) {
      for (u32 a = 0; a < model_.arrays.size(); ++a) {
        if (model_.arrays[a].role != model::Array::Role::state) continue;
        with_values(a, system, [&](const auto* values) {
          if (std::any_of(values, values + maps, [&](double x) { return is_wanted(x, double(values[0])); }))
            found[system] = 1;
        });
      }
    });
    return found;
  }

  void for_each_system(const auto& work) {
    if (model_.stop && steppers_.size() > 1)
      return for_each_on_demand(int(steppers_.size()), batch_.systems,
                                [&](int thread, u64 system) { work(steppers_[thread], system); });
    for_each_thread(int(steppers_.size()), batch_.systems, [&](int thread, Range systems) {
      for (u64 system = systems.begin; system < systems.end; ++system) work(steppers_[thread], system);
    });
  }

  // Runs the steps `times`. A system runs all of them before the thread's next system begins, so it stays in the cache.
  engine::Records evaluate(Range times) {
    const auto rows_of = [&](const Schedule& schedule) {
      return Range{schedule.rows_before(times.begin), schedule.rows_before(times.end)};
    };
    Chunk chunk{times, batch_.record_times.between(times.begin, times.end)};
    std::swap(records_[0], records_[1]);
    auto& [series, population_series, trajectories, histograms] = records_[0];
    series.resize(model_.recorded_series().size() * batch_.systems * chunk.due.series.rows());
    population_series.resize(model_.recorded_population_series().size() * batch_.systems * model_.populations *
                             chunk.due.series.rows());
    trajectories.resize(model_.trajectories.size() * batch_.systems * chunk.due.trajectories.rows() *
                        batch_.selection.count);
    chunk.series_values = series.data();
    chunk.population_series_values = population_series.data();
    chunk.trajectory_values = trajectories.data();
    const engine::HistogramRows histogram_rows(model_, state_.layout(), batch_.systems, times);
    const std::span<u64> counts = state_.counts({0, batch_.systems});
    histograms.assign(histogram_rows.size(), 0);
    chunk.histograms = histogram_rows.targets(counts.data(), histograms.data());
    chunk.origin = origin_;
    chunk.orbit_buffer = orbit_buffer_;

    for_each_system([&](SystemStepper& stepper, u64 system) {
      const std::optional<int> buffer = stepper.run(system, chunk);
      if (buffer && *buffer != orbit_buffer_) orbit_buffer_ = *buffer;  // it is the same for all
    });
    histogram_rows.add_to(counts, histograms.data());
    t_ = times.end - 1;
    return {rows_of(batch_.record_times.series),       series,       population_series,
            rows_of(batch_.record_times.trajectories), trajectories, histogram_rows.records(histograms.data())};
  }

  const Model& model_;
  engine::Batch batch_;
  State state_;
  comm::Workers workers_;
  std::deque<SystemStepper> steppers_;  // one for each thread over systems; a deque, because they must not be moved
  std::array<RecordBuffers, 2> records_;
  u64 t_ = 0;
  u64 origin_ = 0;
  std::atomic<int> orbit_buffer_ = 0;  // the one that holds the orbit at t
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Model& model, engine::Batch batch, const comm::World& world, int threads,
                                    VectorWidth width) {
  return std::make_unique<CpuEngine>(model, std::move(batch), world, threads, width);
}

}  // namespace gcmap::cpu
