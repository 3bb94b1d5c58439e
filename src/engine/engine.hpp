// The interface through which the driver steps systems, on a CPU or on a GPU.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "engine/batch.hpp"
#include "engine/hardware.hpp"
#include "engine/histogram_rows.hpp"
#include "engine/scalar_state.hpp"
#include "engine/state_sorter.hpp"

namespace gcmap::engine {

// The most bytes that the records of one `advance` should take. A single step's records may take more.
constexpr u64 kRecordBytes = 64UL << 20;

// What was recorded during one call. The values stay valid during the next call, so that they can be written to the
// file while the engine continues. A system that has diverged is still stepped, but its later values are meaningless,
// as are those of a system that has stopped.
struct Records {
  Range series_rows;                          // of Batch::record_times.series
  std::span<const double> series;             // [Model::recorded_series][system][row]
  std::span<const double> population_series;  // [Model::recorded_population_series][system][population][row]
  Range trajectory_rows;                      // of Batch::record_times.trajectories
  std::span<const double> trajectories;       // [Model::trajectories][system][row][Batch::selection]
  std::vector<HistogramRecords> histograms;   // for each of Model::histograms
};

// The seconds that a step takes on the slowest rank, in CUDA graphs and with a launch for each kernel.
struct LaunchTimes {
  double in_graphs = 0;
  double plain = 0;
};

// Steps one batch. Between calls it is at a time t whose passes have all run, and whose records have been taken.
// For a split batch `start`, `resume` and `advance` are collective, and all ranks hold the same scalar state.
// Any thread may call it, but only one at a time.
class Engine {
 public:
  virtual ~Engine() = default;

  // [system][Model::parameters]. It may be called at any t, and `start` or `resume` must always follow it.
  // The fields at t keep their values, and the step from t is the first with the new parameters.
  // `origin` is the value of Op::origin, and is also added to the t of random draws.
  virtual void set_parameters(std::span<const double> values, u64 origin) = 0;

  // Runs the start pass and the step t = 0. Arrays without an `initial` must have been written before.
  // If the origin is not 0, it starts the next system of each chain from the present state; see Model::carry_over.
  virtual Records start() = 0;
  // Continues at t from the present arrays, scalar states and parameters. Call it after changing any of them.
  virtual void resume(u64 t) = 0;
  // Takes at least one step. The caller chooses `steps` so that the records stay within kRecordBytes.
  virtual Records advance(u64 steps) = 0;

  // `values` is [owner][map]. The owners of a tangent array are members, and those of any other array are systems. The
  // maps are counted from this rank's first. Floats are converted to and from doubles.
  virtual void read_array(u32 array, Range owners, Range maps, std::span<double> values) = 0;
  virtual void write_array(u32 array, Range owners, Range maps, std::span<const double> values) = 0;
  // [member][ScalarLayout::size]. Use `ScalarStates` to interpret these values.
  virtual void read_scalar_state(Range members, std::span<double> values) = 0;
  // The same without a copy on the CPU, and with a faster one on a GPU. The values are valid until the next call.
  virtual std::span<const double> view_scalar_state(Range members) = 0;
  // [member][ScalarLayout::first_statistics]: the same without the statistics, which are most of it.
  virtual void read_without_statistics(Range members, std::span<double> values) = 0;
  virtual void write_scalar_state(Range members, std::span<const double> values) = 0;
  // [system][ScalarLayout::bins], since the last `start`. In a split batch each rank counts its own maps.
  virtual void read_counts(Range systems, std::span<u64> counts) = 0;
  virtual void write_counts(Range systems, std::span<const u64> counts) = 0;

  // The value at one offset of ScalarLayout for every system, which is far less to read than the whole scalar states.
  virtual std::vector<double> read_scalar(u64 offset) = 0;

  // For each system, 1 if any value of a state variable is not finite on this rank, and otherwise 0.
  virtual std::vector<u64> find_non_finite() = 0;
  // Likewise, 1 if any differs from that of this rank's first map. Only for a model with Model::carry_over.
  virtual std::vector<u64> find_unequal() = 0;

  // Null if the state is in host memory, and is best sorted there.
  virtual StateSorter* sorter() { return nullptr; }
  // A batch that is split through NCCL measures these in its first few hundred steps.
  [[nodiscard]] virtual std::optional<LaunchTimes> launch_times() const { return std::nullopt; }

  // With several tangent vectors, `start` and `advance` orthonormalise them at the times of the QrPlan. This makes one
  // more QR decomposition, which does not add to their growth, and returns the outcome for each member. It includes
  // the systems that have stopped. Collective.
  virtual std::vector<qr::Outcome> orthonormalise(qr::Kind kind) = 0;
  // For each member, the sum of w^2 over the maps, where w is a map's share of the squared length of the tangent
  // arrays. It is undefined for a system that stopped at an earlier t. Collective.
  virtual std::vector<double> measure_localisation() = 0;
};

// This rank's CPU cores or its GPU.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const Hardware& hardware() const = 0;
  // The model and the device outlive the engine. Collective for a split batch. Throws MachineError.
  virtual std::unique_ptr<Engine> make_engine(const Model& model, Batch batch) = 0;
  [[nodiscard]] virtual double seconds_compiling() const = 0;
};

}  // namespace gcmap::engine

// Most folders use this class, so it is also available without its namespace.
namespace gcmap {
using engine::Engine;
}  // namespace gcmap
