// What the driver sees of a CPU or a GPU.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "engine/batch.hpp"
#include "engine/hardware.hpp"

namespace gcmap::engine {

// The most bytes that the records of one `advance` should take. A single step's records may take more.
constexpr u64 kRecordBytes = 64UL << 20;

// What was recorded during one call. The values stay valid until the next call but one, so that they can be written
// while the engine goes on. A member that has diverged goes on too, and its later values mean nothing.
struct Records {
  Range series_rows;                     // of Batch::series
  std::span<const double> series;        // [Model::series][member][row]
  Range trajectory_rows;                 // of Batch::trajectories
  std::span<const double> trajectories;  // [Model::trajectories][member][row][Batch::selection]
};

// Steps one batch. Between calls it stands at a time t that is evaluated and recorded (see model.hpp).
// For a split batch `start`, `resume` and `advance` are collective, and every rank holds the same memory.
// Any thread may call, one at a time.
class Engine {
 public:
  virtual ~Engine() = default;

  // To t = 0. Arrays without an `initial` have been written.
  virtual Records start() = 0;
  // Stands at t, for which arrays, memory and counts have been written. Also due after any later write.
  virtual void resume(u64 t) = 0;
  // At least one step. The caller keeps the records small by its choice of `steps`.
  virtual Records advance(u64 steps) = 0;

  // `values` is [member][map], with maps counted from this rank's first. Floats travel as doubles.
  virtual void read_array(u32 array, Range members, Range maps, std::span<double> values) = 0;
  virtual void write_array(u32 array, Range members, Range maps, std::span<const double> values) = 0;
  // [member][ScalarLayout::size]
  virtual void read_scalar_state(Range members, std::span<double> values) = 0;
  virtual void write_scalar_state(Range members, std::span<const double> values) = 0;
  // [member][ScalarLayout::bins], 0 at first. Of a split batch each rank has a part, and the parts add up.
  virtual void read_counts(Range members, std::span<u64> counts) = 0;
  virtual void write_counts(Range members, std::span<const u64> counts) = 0;

  // For each member, 1 if any value of an array of Role::state is not finite on this rank, else 0.
  virtual std::vector<u64> find_non_finite() = 0;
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

// Most folders use this, so it goes without its namespace.
namespace gcmap {
using engine::Engine;
}  // namespace gcmap
