// The backends of the conformance tests. Each is an engine with one choice of kernel, threads and exchange.
#pragma once

#include "comm/world.hpp"
#include "engine/engine.hpp"
#include "job.hpp"

namespace gcmap::conformance {

struct Backend {
  std::string name;
  std::function<bool(const Case&)> accepts;
  std::function<std::unique_ptr<engine::Device>()> open;  // returns null if it needs a GPU and there is none
  bool splits = false;                                    // whether it splits batches even on one rank
  bool uses_graphs = false;                               // whether long cases must run in CUDA graphs
  std::unique_ptr<engine::Device> device;                 // opened by the first test that needs it
};

std::vector<Backend> backends_for(const comm::World& world);

// The number of CUDA graphs that this process has launched.
u64 graphs_launched();

}  // namespace gcmap::conformance
