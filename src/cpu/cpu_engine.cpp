#include "cpu/cpu_engine.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "cpu/threads.hpp"
#include "cpu/time_loop.hpp"
#include "engine/step_profile.hpp"

namespace gcmap::cpu {
namespace {

// The least work per step, in additions over a whole tile, for which waking a thread saves more than it costs.
constexpr u64 kMinWorkPerThread = 96;
// The most memory that an engine may use for carried values.
constexpr u64 kCarriedBytes = 32UL << 20;

// The threads divide either the members or each member's tiles among them, so one of these numbers is 1.
struct Threading {
  int over_members = 1;
  int over_tiles = 1;
};

Threading choose_threading(const Model& model, const engine::Batch& batch, u64 threads) {
  const u64 tiles = divide_up(batch.own_maps().size(), kTile);
  const engine::StepProfile profile(model, engine::Storage::memory);
  // Each later pass wakes the threads again, so only the work of the update pass counts.
  const auto work = u64(double(tiles) * (profile.prepare.work + profile.update.work + 1));
  const u64 over_tiles = std::max(1UL, std::min({threads, tiles, work / kMinWorkPerThread}));
  const u64 rounds = divide_up(batch.members, threads);
  if (batch.split || rounds * over_tiles > batch.members) return {.over_tiles = int(over_tiles)};
  return {.over_members = int(divide_up(batch.members, rounds))};
}

class CpuEngine final : public Engine {
 public:
  CpuEngine(const Model& model, engine::Batch batch, const comm::World& world, int threads, VectorWidth width)
      : model_(model), batch_(std::move(batch)), state_(model, batch_) {
    const Threading threading = choose_threading(model, batch_, threads);
    const u64 buffered_maps = std::max(1UL, batch_.own_maps().size()) * threading.over_members;
    const Programs programs = compile(model, width, kCarriedBytes / buffered_maps);
    for (int k = 0; k < threading.over_members; ++k) {
      loops_.emplace_back(model, batch_, state_, programs, threading.over_tiles, world);
    }
  }

  void set_parameters(std::span<const double> values) override {
    std::ranges::copy(values, state_.parameters({0, batch_.systems}).begin());
  }

  engine::Records start() override {
    resume(0);
    return evaluate({0, 1});
  }

  void resume(u64 t) override {
    t_ = t;
    for (TimeLoop& loop : loops_) loop.invalidate();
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
      with_values(array, owners.begin + k, [&](auto* stored) {
        std::copy_n(values.data() + k * maps.size(), maps.size(), stored + maps.begin);
      });
    }
  }

  void read_scalar_state(Range members, std::span<double> values) override {
    std::ranges::copy(state_.scalar_state(members), values.begin());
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

  std::vector<double> read_diverged_at() override {
    std::vector<double> times(batch_.systems);
    for (u64 s = 0; s < times.size(); ++s) times[s] = state_.scalar_state_of(s * model_.copies).diverged_at();
    return times;
  }

  std::vector<u64> find_non_finite() override {
    const u64 maps = batch_.own_maps().size();
    std::vector<u64> is_non_finite(batch_.systems);
    for_each_thread(int(loops_.size()), batch_.systems, [&](int, Range systems) {
      for (u64 system = systems.begin; system < systems.end; ++system) {
        for (u32 a = 0; a < model_.arrays.size(); ++a) {
          if (model_.arrays[a].role != model::Array::Role::state) continue;
          with_values(a, system, [&](const auto* values) {
            if (!std::all_of(values, values + maps, [](double x) { return ieee::is_finite(x); }))
              is_non_finite[system] = 1;
          });
        }
      }
    });
    return is_non_finite;
  }

 private:
  struct RecordBuffers {
    std::vector<double> series, trajectories;
  };

  void with_values(u32 array, u64 owner, const auto& use) const {
    state_.with_values(array, state_.array(array, owner, orbit_buffer_), use);
  }

  // Runs the steps `times`. A member runs all of them before the thread's next member begins, so it stays in the cache.
  engine::Records evaluate(Range times) {
    const auto rows_of = [&](const Schedule& schedule) {
      return Range{schedule.rows_before(times.begin), schedule.rows_before(times.end)};
    };
    Chunk chunk{times, batch_.record_times.between(times.begin, times.end)};
    std::swap(records_[0], records_[1]);
    auto& [series, trajectories] = records_[0];
    series.resize(model_.recorded_series().size() * batch_.systems * chunk.due.series.rows());
    trajectories.resize(model_.trajectories.size() * batch_.systems * chunk.due.trajectories.rows() *
                        batch_.selection.count);
    chunk.series_values = series.data();
    chunk.trajectory_values = trajectories.data();
    chunk.orbit_buffer = std::exchange(orbit_buffer_, 1 - orbit_buffer_);

    for_each_thread(int(loops_.size()), batch_.members, [&](int thread, Range members) {
      for (u64 member = members.begin; member < members.end; ++member) loops_[thread].run(member, chunk);
    });
    t_ = times.end - 1;
    return {rows_of(batch_.record_times.series), series, rows_of(batch_.record_times.trajectories), trajectories};
  }

  const Model& model_;
  engine::Batch batch_;
  State state_;
  std::deque<TimeLoop> loops_;  // one for each thread over members; a deque, because a TimeLoop must not be moved
  std::array<RecordBuffers, 2> records_;
  u64 t_ = 0;
  int orbit_buffer_ = 0;  // the one that holds the orbit at t
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Model& model, engine::Batch batch, const comm::World& world, int threads,
                                    VectorWidth width) {
  return std::make_unique<CpuEngine>(model, std::move(batch), world, threads, width);
}

}  // namespace gcmap::cpu
