// Enqueues the kernels that take a batch through time.
#pragma once

#include "engine/batch.hpp"
#include "gpu/cuda.hpp"
#include "gpu/exchange.hpp"
#include "gpu/kernel_shape.hpp"
#include "kernels/shared/launch.hpp"

namespace gcmap::gpu {

// A model's kernels in one shape, ready to launch. What is referred to outlives the engine.
struct Program {
  const Model& model;
  const engine::Hardware& hardware;
  KernelShape shape;
  const cuda::Library& library;
  u64 step_state_bytes = 0;
  DeviceExchange* exchange = nullptr;  // for a split batch
  int device = 0;
};

class Launcher {
 public:
  virtual ~Launcher() = default;

  // The start, and the evaluation of the fresh step 0.
  virtual void start(const Chunk& chunk) = 0;
  // Takes up chunk.t from the arrays and the memory.
  virtual void resume(const Chunk& chunk) = 0;
  // From chunk.t to chunk.end, where the memory is up to date. The arrays may lag.
  virtual void advance(const Chunk& chunk) = 0;
  // Brings them up to t, at which the batch stands.
  virtual void flush_arrays(u64 t) = 0;
};

// Whether the device can launch a batched or resident program for so many members. The plan cannot know: a GPU that is
// divided, or has parts disabled, holds smaller clusters of blocks. This must come before `make_on_chip_launcher`.
bool prepare_on_chip_launch(const Program& program, u64 members);

std::unique_ptr<Launcher> make_on_chip_launcher(const Program& program, const BatchView& view,
                                                const cuda::Stream& stream);
std::unique_ptr<Launcher> make_streaming_launcher(const Program& program, const engine::Batch& batch,
                                                  const BatchView& view, const cuda::Stream& stream);

}  // namespace gcmap::gpu
