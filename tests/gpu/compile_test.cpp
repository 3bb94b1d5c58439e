// Tests of the GPU engine that need no GPU: its kernels compile, do not spill registers, and are cached.
#include <cuda_runtime.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "control_flow.hpp"
#include "gpu/compiler.hpp"
#include "gpu/cost_model.hpp"
#include "study/built_in.hpp"
#include "tests/conformance/coupling_studies.hpp"
#include "tests/conformance/studies.hpp"
#include "tests/read_study.hpp"

namespace gcmap {
namespace {

namespace fs = std::filesystem;

Model model_of(const std::string& text) { return build(parse(text, "study.toml", {})); }

Model built_in(const std::string& name) { return model_of("model = '" + name + "'\n[run]\nN = 1000\nsteps = 10"); }

gpu::KernelSource source_for(const Model& model, engine::Kernel kernel, engine::Workload load, int architecture = 90) {
  engine::Hardware hardware = gpu::h100();
  hardware.kernel = kernel;
  hardware.architecture = architecture;
  return gpu::kernel_source(model, gpu::best_shape(model, hardware, load).shape);
}

struct Use {
  engine::Kernel kernel;
  engine::Workload load;
};
constexpr Use kUses[] = {{engine::Kernel::batched, {200, 100000}},
                         {engine::Kernel::resident, {200000}},
                         {engine::Kernel::streaming, {1000000001}}};

gpu::Compiled compile_and_check(const gpu::KernelSource& source, int architecture) {
  gpu::Compiled compiled = gpu::compile(source, architecture);
  EXPECT_FALSE(has_loop_with_several_entries(compiled.ptx)) << source.shape;
  return compiled;
}

TEST(Kernels, ALoopWithTwoEntriesWouldBeFound) {
  const std::string loop = "$L__BB0_1:\nadd;\n$L__BB0_2:\n@%p2 bra $L__BB0_1;\nret;\n";
  EXPECT_FALSE(has_loop_with_several_entries(".entry one(\n" + loop));
  EXPECT_TRUE(has_loop_with_several_entries(".entry two(\n@%p1 bra $L__BB0_2;\n" + loop));
}

class BuiltInModels : public testing::TestWithParam<std::string> {};

// The fastest shape of a flow, or of a model with windows or populations, can be one that just exceeds the registers.
TEST_P(BuiltInModels, CompileToEveryKernelWithHardlyAnySpills) {
  const Model model = built_in(GetParam());
  for (const Use& use : kUses) {
    const gpu::Compiled compiled = compile_and_check(source_for(model, use.kernel, use.load), 90);
    EXPECT_GT(compiled.registers, 0);
    EXPECT_LE(compiled.spilled_bytes, model.stages > 1 || model.has_windows_or_populations() ? 128 : 0)
        << "with " << use.load.maps << " maps";
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, BuiltInModels, testing::ValuesIn(study::built_in_names()),
                         [](const auto& each) { return each.param; });

TEST(Kernels, CompileForListedTimesWithoutSpills) {
  const Model model = model_of(
      "model = 'logistic'\nrun = { N = 1000, steps = 10 }\nobserve.top = 'max(x)'\ntrajectories.at = [3]\n"
      "series = { at = [1, 2, 5], quantities = ['top'] }");
  for (const Use& use : kUses)
    EXPECT_EQ(compile_and_check(source_for(model, use.kernel, use.load), 90).spilled_bytes, 0)
        << use.load.maps << " maps";
}

// In single precision the fields are still doubles, so this covers both precisions.
TEST(Kernels, CompileWithTheFunctionsThatNoBuiltInModelUses) {
  const Model model =
      model_of("run = { N = 1000, steps = 10, precision = 'single' }" + std::string(conformance::kFunctions));
  EXPECT_FALSE(compile_and_check(source_for(model, kUses[2].kernel, kUses[2].load), 90).cubin.empty());
}

TEST(Kernels, KeepPartOfALargerSystemOnTheChipWithoutSpills) {
  const Model model = built_in("logistic");
  const gpu::KernelShape shape = gpu::best_shape(model, gpu::h100(), {12'000'000}).shape;
  EXPECT_EQ(shape.kernel, engine::Kernel::resident);
  EXPECT_GT(shape.streamed_tiles, 0);
  EXPECT_EQ(compile_and_check(gpu::kernel_source(model, shape), 90).spilled_bytes, 0);
}

TEST(Kernels, TakeSeveralStepsAndTheirObservablesInOnePass) {
  const Model model =
      model_of("model = 'logistic'\nrun = { N = 1e9, steps = 10, lookahead = 4 }\nobserve.spread = 'std(x)'");
  const gpu::KernelShape shape = gpu::best_shape(model, gpu::h100(), {1'000'000'000}).shape;
  EXPECT_EQ(shape.steps_per_pass, 4);
  EXPECT_EQ(shape.deferred_passes, 1);
  EXPECT_FALSE(compile_and_check(gpu::kernel_source(model, shape), 90).cubin.empty());
}

TEST(Kernels, CompileWithAFieldOfPredictedFields) {
  const Model model = model_of(
      "model = 'logistic'\nrun = { N = 1000, steps = 10, lookahead = 3 }\nfields.pulse = 'where(t == 5, A, 0)'");
  for (const Use& use : kUses)
    EXPECT_FALSE(compile_and_check(source_for(model, use.kernel, use.load), 90).cubin.empty());
}

TEST(Kernels, CompileForAChainThatStops) {
  const Model model = model_of(
      "model = 'logistic'\nrun = { N = 1000, steps = 10 }\nsweep.a = [1.5, 2]\ncontinuation = { along = 'a', nudge = "
      "1e-9 }\n"
      "stop.equal = 'max(x) - min(x) < 1e-10'");
  for (const Use& use : kUses)
    EXPECT_FALSE(compile_and_check(source_for(model, use.kernel, use.load), 90).cubin.empty());
}

TEST(Kernels, CompileForAFlowWithAnExponent) {
  const Model model = model_of("model = 'kuramoto_flow'\nrun = { N = 200, steps = 10 }\nlyapunov.count = 1");
  EXPECT_FALSE(compile_and_check(source_for(model, kUses[0].kernel, kUses[0].load), 90).cubin.empty());
}

TEST(Kernels, CompileForAFlowWithWindowsAndPopulations) {
  const Model model = model_of("run.N = 200\nrun.steps = 10\n" + std::string(conformance::kCoupledOscillators));
  EXPECT_FALSE(compile_and_check(source_for(model, kUses[0].kernel, kUses[0].load), 90).cubin.empty());
}

TEST(Kernels, TheGraphGrowsNeitherWithTheRadiusNorWithTheNumberOfPopulations) {
  const auto operations = [](const std::string& text) {
    return model_of(text + "\nrun = { N = 1e6, steps = 1 }").graph.size();
  };
  EXPECT_EQ(operations("model = 'nonlocal'\nparameters.R = 2"),
            operations("model = 'nonlocal'\nparameters.R = 400000"));
  EXPECT_EQ(operations("model = 'populations'\npopulations.count = 3"),
            operations("model = 'populations'\npopulations.count = 300"));
}

TEST(Kernels, CompileForOtherGenerations) {
  const Model model = built_in("logistic");
  for (const int architecture : {CUDART_VERSION < 13000 ? 70 : 75, 80, 100}) {
    for (const Use& use : {kUses[0], Use{engine::Kernel::resident, {16384}}, kUses[1], kUses[2]}) {
      EXPECT_FALSE(
          compile_and_check(source_for(model, use.kernel, use.load, architecture), architecture).cubin.empty());
    }
  }
}

TEST(Kernels, QrCompilesWithEachMethod) {
  using Method = gpu::QrShape::Method;
  for (const auto& [vectors, maps, systems, method] : {std::tuple{10UL, 100UL, 1000UL, Method::in_block},
                                                       {16, 1 << 20, 1, Method::in_memory},
                                                       {1000, 1000, 1, Method::in_memory}}) {
    const Model model =
        model_of(fmt::format("model = 'logistic'\nlyapunov.count = {}\nrun = {{ N = {}, steps = 1 }}", vectors, maps));
    const gpu::KernelShape shape = gpu::best_shape(model, gpu::h100(), {maps, systems * vectors}).shape;
    EXPECT_EQ(shape.qr.method, method);
    EXPECT_FALSE(compile_and_check(gpu::kernel_source(model, shape), 90).cubin.empty());
  }
}

std::string ring_of_width(int width) {
  return fmt::format(
      "model = 'logistic'\nrun = {{ N = 256, steps = 1 }}\n"
      "update.x = '0.7*f + 0.1*(shift(f, {0}) + shift(f, -{0})) + 0.1*A'\n",
      width);
}

TEST(Kernels, CompileWithEachExchangeOfEdges) {
  using enum gpu::KernelShape::BlockExchange;
  const Model model = built_in("ring");
  for (const auto exchange : {grid, cluster}) {
    const gpu::KernelShape shape{.kernel = engine::Kernel::resident,
                                 .warps = 4,
                                 .blocks = 3,
                                 .block_exchange = exchange,
                                 .edges_in_shared = true};
    EXPECT_EQ(compile_and_check(gpu::kernel_source(model, shape), 90).spilled_bytes, 0);
  }
}

TEST(Kernels, WideEdgesLeaveSharedMemoryForAFusedQr) {
  const Model model = model_of(ring_of_width(23) + "lyapunov.count = 48");
  EXPECT_FALSE(compile_and_check(source_for(model, engine::Kernel::automatic, {256, 132UL * 48}), 90).cubin.empty());
}

TEST(Kernels, ExistForARankWithFewMapsOfASplitRing) {
  const Model model = model_of(ring_of_width(32) + "observe.s = 'std(x - A) + std(x - mean(x))'");
  for (const u64 maps : {0, 100})
    EXPECT_GE(gpu::best_shape(model, gpu::h100(), {maps, 1000, 2}).shape.deferred_passes, 2);
}

TEST(Kernels, ErrorSaysWhichCudaTheGpuNeeds) {
  for (const auto& [architecture, advice] : {std::pair{35, "an earlier CUDA"}, {990, "a later CUDA"}}) {
    try {
      gpu::compile({}, architecture);
      ADD_FAILURE() << "compiled";
    } catch (const MachineError& error) {
      EXPECT_NE(std::string(error.what()).find(advice), std::string::npos) << error.what();
    }
  }
}

TEST(Kernels, CompileWithMoreSumsThanFitInStaticSharedMemory) {
  if (std::getenv("GCMAP_LONG_TESTS") == nullptr) GTEST_SKIP() << "a long test: set GCMAP_LONG_TESTS=1";
  std::string sums = "0";
  for (int k = 1; k <= 400; ++k) sums += " + sum(x*" + std::to_string(k) + ")";
  const Model model = model_of("model = 'logistic'\nfields.A = '" + sums + "'\nrun = { N = 1000, steps = 10 }");
  EXPECT_FALSE(gpu::compile(source_for(model, engine::Kernel::streaming, {1000}), 90).cubin.empty());
}

TEST(Kernels, SourceDependsOnNeitherNamesNorParameterValues) {
  const auto source = [](const std::string& name, const std::string& value) {
    const Model model = model_of("[parameters]\n" + name + " = " + value + "\n[initial]\nx = 0.5\n[update]\nx = 'x*" +
                                 name + "'\n[run]\nN = 10\nsteps = 1");
    return source_for(model, engine::Kernel::batched, {10}).model;
  };
  EXPECT_EQ(source("growth", "1.5"), source("decay", "0.25"));
}

class KernelCache : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "gcmap-cache-XXXXXX";
    folder_ = mkdtemp(pattern.data());
    setenv("GCMAP_CACHE", folder_.c_str(), 1);
  }
  void TearDown() override { fs::remove_all(folder_); }

  fs::path folder_;
  gpu::KernelSource source_{.main = "extern \"C\" __global__ void one(int* x) { *x = 1; }"};
};

TEST_F(KernelCache, ReusesAnEntryAndReplacesADamagedOne) {
  const std::string cubin = gpu::cached_cubin(source_, 90);
  const fs::path entry = fs::directory_iterator(folder_)->path();
  const auto written = fs::last_write_time(entry);
  EXPECT_EQ(gpu::cached_cubin(source_, 90), cubin);
  EXPECT_EQ(fs::last_write_time(entry), written);

  const auto size = fs::file_size(entry);
  fs::resize_file(entry, size / 2);
  EXPECT_EQ(gpu::cached_cubin(source_, 90), cubin);
  EXPECT_EQ(fs::file_size(entry), size);
  EXPECT_NE(gpu::cached_cubin(source_, 80), cubin);
}

TEST_F(KernelCache, CompilesIfItsFolderCannotBeWritten) {
  std::ofstream(folder_ / "file") << "in the way";
  setenv("GCMAP_CACHE", (folder_ / "file/cache").c_str(), 1);
  EXPECT_EQ(gpu::cached_cubin(source_, 90), gpu::compile(source_, 90).cubin);
}

}  // namespace
}  // namespace gcmap
