#include "gpu/cost_model.hpp"

#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {
namespace {

class GpuCostModel final : public engine::CostModel {
 public:
  [[nodiscard]] double seconds_per_step(const Model& model, const engine::Hardware& hardware,
                                        const engine::Workload& load) const override {
    return best_shape(model, hardware, load).seconds_per_step;
  }
  [[nodiscard]] std::string describe_method(const Model& model, const engine::Hardware& hardware,
                                            const engine::Workload& load) const override {
    return describe(best_shape(model, hardware, load).shape);
  }
};

}  // namespace

const engine::CostModel& gpu_cost_model() {
  static const GpuCostModel cost_model;
  return cost_model;
}

engine::Hardware h100() {
  return {.name = "NVIDIA H100 80GB HBM3",
          .is_gpu = true,
          .memory = 78UL << 30,
          .processors = 132,
          .operation_rate = 132 * 64 * 1.98e9,
          .bandwidth = 3.35e12,
          .architecture = 90,
          .shared_memory = 227UL << 10,
          .cache = 50UL << 20,
          .cost_model = &gpu_cost_model()};
}

}  // namespace gcmap::gpu
