// Enqueues the kernels that step a batch. There is one launcher for the on-chip kernels and one for the streaming ones.
#pragma once

#include "engine/engine.hpp"
#include "gpu/cuda.hpp"
#include "gpu/exchange.hpp"
#include "gpu/kernel_shape.hpp"
#include "kernels/shared/launch.hpp"

namespace gcmap::gpu {

// A model's kernels, compiled for one shape. The objects that it refers to must outlive the engine.
struct Program {
  const Model& model;
  const engine::Hardware& hardware;
  KernelShape shape;
  const cuda::Library& library;
  u64 step_state_bytes = 0;
  DeviceExchange* exchange = nullptr;  // for a split batch
  int device = 0;
};

// A launcher shares the engine's BatchView, and keeps its `orbit_buffer` up to date.
class Launcher {
 public:
  virtual ~Launcher() = default;

  // The values of Engine::set_parameters, which the engine has put on the device.
  virtual void set_parameters(std::span<const double> /*values*/) {}
  // Says which records are due in the following calls, and where they go.
  virtual void begin(const Chunk& chunk) = 0;
  // Runs the start pass and the step t = 0.
  virtual void start() = 0;
  // Prepares to continue at t from the arrays and the scalar state.
  virtual void resume(u64 t) = 0;
  // Steps from t to `end`. The scalar state is then up to date, but with replay the arrays may be behind.
  virtual void advance(u64 t, u64 end) = 0;
  // The same with the kernel that is fused with the QR decomposition, for a shape that has one. The batched kernel
  // makes all decompositions that are due. The streaming kernel takes one step, with the parts of them that `qr` asks
  // for.
  virtual void advance_with_qr(u64 t, u64 end, const qr::Launch& qr) = 0;
  // Brings the arrays up to date. `t` is the step that the batch has reached.
  virtual void flush_arrays(u64 t) = 0;

  [[nodiscard]] virtual std::optional<engine::LaunchTimes> launch_times() const { return std::nullopt; }
};

// Whether the device can launch a batched or resident program for this many members. The plan cannot know that, because
// a GPU that is partitioned or has units disabled supports only smaller clusters. This also sets the kernels'
// attributes, so it must be called before `make_on_chip_launcher`.
bool prepare_on_chip_launch(const Program& program, u64 members);

// `piece_levels` are those of the batch's engine::PopulationTree.
std::unique_ptr<Launcher> make_on_chip_launcher(const Program& program, std::span<const PieceLevel> piece_levels,
                                                BatchView& view, const cuda::Stream& stream);
std::unique_ptr<Launcher> make_streaming_launcher(const Program& program, const engine::Batch& batch,
                                                  std::span<const PieceLevel> piece_levels, BatchView& view,
                                                  const cuda::Stream& stream);

}  // namespace gcmap::gpu
