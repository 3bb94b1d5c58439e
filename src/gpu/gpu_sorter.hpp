// Sorts the maps of a batch on its GPU.
#pragma once

#include "engine/hardware.hpp"
#include "engine/state_sorter.hpp"
#include "gpu/exchange.hpp"

namespace gcmap::gpu {

// What the sorter uses of an engine. All of it must outlive the sorter.
struct SorterContext {
  const Model& model;
  const engine::Batch& batch;
  // Brings a state array up to date, and returns its device address. It holds [system][this rank's map].
  std::function<const void*(u32 array)> address_of;
  const cuda::Stream& stream;
  DeviceExchange* exchange = nullptr;  // for a split batch
  u64 memory = 0;                      // the bytes that the sorter may use
};

// The bytes that a sorter may use on the current GPU, beside an engine that holds `engine_bytes`.
u64 memory_for_sorting(const engine::Hardware& hardware, u64 engine_bytes);

std::unique_ptr<engine::StateSorter> make_gpu_sorter(SorterContext context);

}  // namespace gcmap::gpu
