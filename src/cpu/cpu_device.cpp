#include "cpu/cpu_device.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/log.hpp"
#include "cpu/cpu_engine.hpp"
#include "cpu/host.hpp"
#include "cpu/matrix_product.hpp"
#include "cpu/system_stepper.hpp"
#include "engine/array_storage.hpp"
#include "engine/qr_plan.hpp"
#include "engine/step_profile.hpp"

namespace gcmap::cpu {
namespace {

// Typical figures for one core. They affect only the plan's estimates.
struct Vectors {
  const char* name;
  double operation_rate;
};
constexpr std::array kVectors{Vectors{"", 6e9}, Vectors{", AVX2", 20e9}, Vectors{", AVX-512", 25e9}};
constexpr double kCoreBandwidth = 15e9;
constexpr double kNodeBandwidth = 200e9;
constexpr u64 kCoreCache = 1UL << 20;

// This rank's share of the node's free memory, less a reserve. The reserve covers the engine's two buffers of records,
// as much again for the writer thread and the carried values, and a margin of 1/16.
u64 memory_of_rank(const comm::World& world) {
  const u64 share = free_memory() / world.local_size();
  return share - std::min(share / 2, share / 16 + 4 * engine::kRecordBytes);
}

// For one map, averaged over the steps.
double counting_work(const Model& model, const engine::StepProfile& profile) {
  constexpr double kCostOfCounting = 26;  // to find a value's bin and add to it, which is not vectorised
  double work = 0;
  for (const auto* counting : {&profile.counting_in_update, &profile.counting_later})
    work += counting->due_share * counting->values.work;
  for (const model::Pass& pass : model.passes) {
    for (const u32 h : pass.histograms) work += model.histograms[h].due_share * kCostOfCounting;
  }
  return work;
}

// One QR decomposition of one system, and the change from copy to copy that goes with it.
double qr_work(const Model& model, const engine::Workload& load) {
  constexpr double kSlowdown = 2;        // of its loops, against those of a step
  constexpr double kWorkPerDelay = 200;  // to rescale a delayed value, which is not vectorised
  constexpr double kWorkPerVector = 4000;
  const auto vectors = double(model.copies);
  const auto columns =
      double(load.maps * model.tangent.value().arrays.size() + engine::QrPlan(model).layout().field_columns());
  return vectors * (kWorkPerVector + kWorkPerDelay * engine::QrPlan(model).layout().delayed_columns + columns * 30 +
                    kSlowdown * vectors * (2 * columns + vectors / 3));
}

// The bytes that a step of all members moves to and from main memory. There are none if a system stays in the cache.
double memory_traffic(const Model& model, const engine::Hardware& hardware, const engine::Workload& load) {
  constexpr u64 kLastLevelPerL2 = 8;
  if (load.maps * engine::stored_bytes_before(model, model.arrays.size()) <= kLastLevelPerL2 * hardware.cache) return 0;
  double bytes = 0;
  for (const model::Array& array : model.arrays) {
    const bool is_decomposed = model.copies > 1 && array.role == model::Array::Role::tangent;
    const double accesses =
        model.stages * (array.next ? 2 : 1) + (is_decomposed ? 3 / double(model.tangent.value().every) : 0);
    bytes += accesses * formula::bytes_of(array.precision);
  }
  double recorded = model.trajectory_share;
  for (const model::Histogram& histogram : model.histograms) recorded = std::max(recorded, histogram.due_share);
  return double(load.members) * double(load.maps) * bytes * std::lerp(1.0 / steps_per_pass(model), 1.0, recorded);
}

class CpuCostModel final : public engine::CostModel {
 public:
  [[nodiscard]] double seconds_per_step(const Model& model, const engine::Hardware& hardware,
                                        const engine::Workload& load) const override {
    // An interpreted scalar operation takes about as long as this many maps in a vectorised loop.
    constexpr double kScalarSlowdown = 100;
    constexpr double kCopyingWork = 6;      // for each copy to step an orbit of its own
    constexpr double kScalarsPerStep = 22;  // the fixed cost of a step, in such operations
    constexpr double kWorkPerMoment = 4;    // beyond its operations, since it takes a column and a loop of its own
    constexpr double kWorkPerEntry = 10;    // of a matrix
    const engine::StepProfile profile(model, engine::Storage::memory);
    const double tiles = double(load.members) * double(divide_up(load.maps, kTile));
    const auto populations = double(model.populations);
    const double entries = profile.matrix_products * populations * populations;
    const double busy_share =
        std::clamp<double>(tiles + entries / kMatrixEntriesPerThread, 1, hardware.processors) / hardware.processors;
    const double work =
        double(load.maps) *
            (profile.map_work() + (model.copies > 1 ? kCopyingWork : 0) + counting_work(model, profile) +
             kWorkPerMoment * profile.periodic_reductions * profile.periodic_share) +
        kScalarSlowdown * (kScalarsPerStep + profile.scalar_work + populations * profile.population_work) +
        kWorkPerEntry * entries;
    const double of_qr =
        model.copies > 1 ? qr_work(model, load) / double(model.copies * model.tangent.value().every) : 0;
    const double computing =
        double(load.members) * (model.stages * work + of_qr) / (hardware.operation_rate * busy_share);
    return std::hypot(computing, memory_traffic(model, hardware, load) / hardware.bandwidth);
  }
  [[nodiscard]] std::string describe_method(const Model& /*model*/, const engine::Hardware& hardware,
                                            const engine::Workload& /*load*/) const override {
    return "CPU engine, " + counted(hardware.processors, "thread");
  }
};
const CpuCostModel kCostModel;

class CpuDevice final : public engine::Device {
 public:
  CpuDevice(const comm::World& world, int threads, VectorWidth width) : world_(world.duplicate()), width_(width) {
    const Vectors& vectors = kVectors[size_t(width)];
    hardware_ = {.name = processor_name() + vectors.name,
                 .memory = memory_of_rank(world),
                 .processors = threads,
                 .operation_rate = threads * vectors.operation_rate,
                 .bandwidth = std::min(threads * kCoreBandwidth, kNodeBandwidth / world.local_size()),
                 .cache = threads * kCoreCache,
                 .cost_model = &kCostModel};
  }

  [[nodiscard]] const engine::Hardware& hardware() const override { return hardware_; }
  [[nodiscard]] double seconds_compiling() const override { return 0; }

  std::unique_ptr<Engine> make_engine(const Model& model, engine::Batch batch) override {
    return cpu::make_engine(model, std::move(batch), world_, hardware_.processors, width_);
  }

 private:
  comm::World world_;
  VectorWidth width_;
  engine::Hardware hardware_;
};

}  // namespace

std::unique_ptr<engine::Device> make_cpu_device(const comm::World& world, int threads, VectorWidth widest) {
  const int cores = share_of_cores(world);
  return std::make_unique<CpuDevice>(world, threads > 0 ? threads : cores, std::min(widest, widest_vectors()));
}

}  // namespace gcmap::cpu
