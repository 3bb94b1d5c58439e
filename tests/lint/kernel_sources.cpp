// Writes the generated sources of each kind of kernel to a folder within FOLDER, for clang-tidy to check. The
// first model uses many features, so that most of the device code is instantiated.
#include <filesystem>
#include <fstream>

#include "gpu/cost_model.hpp"
#include "gpu/model_source.hpp"
#include "tests/conformance/coupling_studies.hpp"
#include "tests/conformance/flow_studies.hpp"
#include "tests/conformance/studies.hpp"
#include "tests/read_study.hpp"

int main(int count, char** arguments) {
  using namespace gcmap;
  if (count != 2) return 2;
  const std::vector<std::string> overrides{"run.N=1e4",
                                           "run.steps=1",
                                           "sweep.eps=[0.1, 0.2]",
                                           "continuation={along='eps', nudge=1e-9}",
                                           "stop.wide=spread > 1",
                                           "observe.rough=mean(shift(x, 1)/sin(y))",
                                           "define.offset=x - A",
                                           "histogram.offset={from=-1, to=1, bins=9, every=2}",
                                           "trajectories.variables=[x, offset]"};
  Model model = build(parse(conformance::kNoiseAndDelays, "lint.toml", overrides));
  const auto write = [&](const char* kind, const gpu::KernelShape& shape) {
    const std::filesystem::path folder = std::filesystem::path(arguments[1]) / kind;
    std::filesystem::create_directories(folder);
    const gpu::KernelSource source = gpu::kernel_source(model, shape);
    std::ofstream(folder / "main.cu") << source.main;
    std::ofstream(folder / "shape.cuh") << source.shape;
    std::ofstream(folder / "model.cuh") << source.model;
  };
  const int shared_counts = gpu::KernelProfile(model).shared_counts;
  write("streaming", {.groups = 4, .warps = 8, .replay = 1, .shared_counts = shared_counts});
  write("resident", {.kernel = engine::Kernel::resident,
                     .groups = 4,
                     .tiles = 3,
                     .streamed_tiles = 1,
                     .shared_groups = 6,
                     .warps = 4,
                     .blocks = 5,
                     .block_exchange = gpu::KernelShape::BlockExchange::grid,
                     .replay = 1,
                     .shared_counts = shared_counts});

  model = build(parse("model = 'logistic'\nrun = { N = 1e6, steps = 1, lookahead = 3 }\nobserve.spread = 'std(x)'",
                      "lint.toml", {}));
  write("lookahead", {.warps = 8, .replay = 1, .steps_per_pass = 3, .deferred_passes = 1});

  model =
      build(parse(conformance::kFlowWithEverything, "lint.toml", std::vector<std::string>{"run.N=100", "run.steps=1"}));
  write("flow", {.kernel = engine::Kernel::batched, .groups = 8, .stages = 4});

  model =
      build(parse(conformance::kCoupledOscillators, "lint.toml", std::vector<std::string>{"run.N=1e5", "run.steps=1"}));
  write("coupled", {.groups = 8, .warps = 8, .replay = 1, .stages = 4});

  const auto write_qr = [&](const char* kind, u64 vectors, u64 maps, u64 systems) {
    model = build(parse("model = 'logistic'\nrun = { N = 1e6, steps = 1 }\nlyapunov.count = " + std::to_string(vectors),
                        "lint.toml", {}));
    write(kind, gpu::best_shape(model, gpu::h100(), {maps, systems * vectors}).shape);
  };
  write_qr("qr_in_block", 10, 100, 1000);
  write_qr("qr_of_few", 16, 1000000, 1);
  write_qr("qr_of_many", 100, 1000000, 1);
}
