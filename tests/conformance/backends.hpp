// The engines and kernels that the conformance tests run, each with the cases that it must take.
#pragma once

#include "cases.hpp"
#include "comm/world.hpp"
#include "engine/engine.hpp"

namespace gcmap::conformance {

struct Backend {
  std::string name;
  std::function<bool(const Case&)> accepts;
  std::function<std::unique_ptr<engine::Device>()> open;  // null without a GPU
  bool splits = false;                                    // even on one rank
  bool uses_graphs = false;                               // where a case is long enough
  std::unique_ptr<engine::Device> device;                 // opened by the first test that needs it
};

std::vector<Backend> backends_for(const comm::World& world);

// CUDA graphs, by this process.
u64 graphs_launched();

}  // namespace gcmap::conformance
