#include "gpu/gpu_device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "gpu/compiler.hpp"
#include "gpu/gpu_engine.hpp"

namespace gcmap::gpu {
namespace {

// GPU memory that the plan leaves free for the records, NCCL's buffers and the kernels' code.
constexpr u64 kReservedBytes = 1UL << 30;

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  cuda::check(cudaDeviceGetAttribute(&value, which, device));
  return value;
}

engine::Hardware hardware_of(const cudaDeviceProp& properties, int device) {
  size_t free = 0;
  size_t total = 0;
  cuda::check(cudaMemGetInfo(&free, &total));
  const double single_lanes = properties.major == 8 && properties.minor == 0 ? 64 : 128;
  const double double_lanes = single_lanes / attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
  return {
      .name = properties.name,
      .is_gpu = true,
      .memory = free,
      .processors = properties.multiProcessorCount,
      .operation_rate = properties.multiProcessorCount * double_lanes * 1e3 * attribute(cudaDevAttrClockRate, device),
      .bandwidth = 2e3 * attribute(cudaDevAttrMemoryClockRate, device) * properties.memoryBusWidth / 8,
      .architecture = 10 * properties.major + properties.minor,
      .shared_memory = properties.sharedMemPerBlockOptin,
      .cache = u64(properties.l2CacheSize),
      .cost_model = &gpu_cost_model()};
}

std::string uuid_of(const cudaDeviceProp& properties) {
  std::string text = "GPU";
  for (int k = 0; k < 16; ++k) {
    const bool opens_group = k == 0 || (k >= 4 && k <= 10 && k % 2 == 0);
    text += fmt::format("{}{:02x}", opens_group ? "-" : "", static_cast<unsigned char>(properties.uuid.bytes[k]));
  }
  return text;
}

class GpuDevice final : public engine::Device {
 public:
  GpuDevice(int device, engine::Hardware hardware, comm::World world, GpuOptions options)
      : device_(device), hardware_(std::move(hardware)), world_(std::move(world)), options_(std::move(options)) {}

  [[nodiscard]] const engine::Hardware& hardware() const override { return hardware_; }
  [[nodiscard]] double seconds_compiling() const override { return compiling_.count(); }

  std::unique_ptr<Engine> make_engine(const Model& model, engine::Batch batch) override {
    cuda::check(cudaSetDevice(device_));
    if (batch.split && !exchange_) {
      exchange_ = options_.exchange == engine::Exchange::nccl ? make_nccl_exchange(world_) : make_mpi_exchange(world_);
    }
    std::vector<KernelShape> shapes = shapes_for(model, batch);
    while (!shapes.empty()) {
      KernelShape shape = shapes.front();
      // All ranks of a split batch must capture the same steps in their CUDA graphs. Those depend on the replay depth,
      // so all use that of rank 0. They take its groups too, since the two together set the memory for the edges.
      if (batch.split) {
        for (int* agreed : {&shape.replay, &shape.groups})
          *agreed = std::stoi(world_.broadcast(std::to_string(*agreed)));
      }
      const KernelSource source = kernel_source(model, shape);
      const Program program{model,
                            hardware_,
                            shape,
                            library_of(source),
                            source.step_state_bytes,
                            batch.split ? exchange_.get() : nullptr,
                            device_};
      if (shape.kernel == engine::Kernel::streaming || prepare_on_chip_launch(program, batch.members)) {
        return make_gpu_engine(program, std::move(batch));
      }
      if (!std::exchange(has_refused_a_shape_, true)) {
        warn("{} cannot launch the planned kernel ({}), so the run may be slower", hardware_.name, describe(shape));
      }
      // Each attempt costs a compilation, so skip the shapes of the same kind whose teams are at least as large.
      std::erase_if(shapes, [&](const KernelShape& other) {
        return other.kernel == shape.kernel && other.block_exchange == shape.block_exchange &&
               other.blocks >= shape.blocks && other.warps >= shape.warps;
      });
    }
    throw MachineError(fmt::format("{} cannot launch the requested kernel for {}; leave --kernel out", hardware_.name,
                                   counted(batch.maps(), "map")));
  }

 private:
  // The shapes to try, the fastest first.
  [[nodiscard]] std::vector<KernelShape> shapes_for(const Model& model, const engine::Batch& batch) const {
    const engine::Workload load{batch.own_maps().size(), batch.members, batch.split ? batch.partition.ranks() : 0};
    std::vector<KernelShape> shapes;
    for (const Estimate& each : possible_shapes(KernelProfile(model), model, hardware_, load))
      shapes.push_back(each.shape);
    return options_.shapes ? options_.shapes(std::move(shapes)) : shapes;
  }

  const cuda::Library& library_of(const KernelSource& source) {
    const auto begin = std::chrono::steady_clock::now();
    auto& library = libraries_[cache_key(source, hardware_.architecture)];
    if (!library) library = std::make_unique<cuda::Library>(cached_cubin(source, hardware_.architecture));
    compiling_ += std::chrono::steady_clock::now() - begin;
    return *library;
  }

  int device_;
  engine::Hardware hardware_;
  comm::World world_;
  GpuOptions options_;
  bool has_refused_a_shape_ = false;
  std::unique_ptr<DeviceExchange> exchange_;
  std::map<u64, std::unique_ptr<cuda::Library>> libraries_;
  std::chrono::duration<double> compiling_{};
};

}  // namespace

std::string why_no_gpu() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) return "no NVIDIA driver is installed";
  int count = 0;
  if (const cudaError_t result = cudaGetDeviceCount(&count); result != cudaSuccess) return cudaGetErrorString(result);
  return count == 0 ? "no GPU is visible" : "";
}

std::string gpu_library_versions() {
  return fmt::format("CUDA {}.{}, NCCL {}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, nccl_version());
}

GpuBinding bind_gpu(const comm::World& world, const GpuOptions& options) {
  int device = 0;
  cudaDeviceProp properties{};
  engine::Hardware hardware;
  world.collective_try([&] {
    int count = 0;
    cuda::check(cudaGetDeviceCount(&count));
    device = world.local_rank() % count;
    cuda::check(cudaSetDevice(device));
    cuda::check(cudaGetDeviceProperties(&properties, device));
    hardware = hardware_of(properties, device);
  });
  // Under some launchers every rank sees one GPU, numbered 0; only the UUID tells them apart.
  const std::string uuid = uuid_of(properties);
  const std::vector<std::string> uuids = world.gather(uuid);
  const u64 share = hardware.memory / std::ranges::count(uuids, uuid);
  hardware.memory = share - std::min(share / 2, kReservedBytes);
  hardware.kernel = options.kernel;

  const std::vector<std::string> hosts = world.gather(comm::host_name());
  const std::vector<std::string> bus_ids =
      world.gather(fmt::format("{:x}:{:x}:{:x}", properties.pciDomainID, properties.pciBusID, properties.pciDeviceID));
  std::vector<GpuAddress> addresses(world.size());
  for (int rank = 0; rank < world.size(); ++rank) addresses[rank] = {hosts[rank], bus_ids[rank], uuids[rank]};
  const Sharing sharing = sharing_among(addresses);

  GpuOptions chosen = options;
  if (chosen.exchange == engine::Exchange::automatic)
    chosen.exchange = sharing == Sharing::none ? engine::Exchange::nccl : engine::Exchange::mpi;
  return {std::make_unique<GpuDevice>(device, std::move(hardware), world.duplicate(), chosen),
          fmt::format("GPU {}, {}, {}", device, properties.name, uuid), sharing, chosen.exchange};
}

}  // namespace gcmap::gpu
