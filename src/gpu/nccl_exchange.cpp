// The exchange through NCCL, which works on device memory and can be captured in a CUDA graph.
#include <fmt/format.h>
#include <nccl.h>

#include <cstring>

#include "base/error.hpp"
#include "comm/watchdog.hpp"
#include "gpu/exchange.hpp"

namespace gcmap::gpu {
namespace {

std::string describe(ncclResult_t result) {
  return fmt::format("NCCL failed: {}. {}", ncclGetErrorString(result), ncclGetLastError(nullptr));
}

void check(ncclResult_t result) {
  if (result != ncclSuccess) throw MachineError(describe(result));
}

class NcclExchange final : public DeviceExchange {
 public:
  explicit NcclExchange(comm::World world) : world_(std::move(world)) {
    ncclUniqueId id{};
    world_.collective_try([&] { check(world_.rank() == 0 ? ncclGetUniqueId(&id) : ncclSuccess); });
    std::memcpy(id.internal, world_.broadcast(std::string(id.internal, sizeof id.internal)).data(), sizeof id.internal);
    ncclComm_t communicator = nullptr;
    watch([&] { check(ncclCommInitRank(&communicator, world_.size(), id, world_.rank())); });
    communicator_ = communicator;
    // The first call sets up connections, which it should not do while a graph is captured.
    const cuda::Stream stream;
    const auto message = cuda::zeros<double>(1, stream);
    watch([&] {
      merge_sections(message.get(), message.get(), 1, stream);
      stream.wait();
    });
  }

  // Destroying the communicator waits for the node's other ranks, with no timeout of its own, so it needs a watchdog.
  // It is skipped after an error: the other ranks will not take part, and the job is about to be aborted.
  ~NcclExchange() override {
    if (std::uncaught_exceptions() > 0) return;
    const comm::Watchdog watchdog("shutting down NCCL");
    ncclCommDestroy(communicator_);
  }
  NcclExchange(const NcclExchange&) = delete;
  NcclExchange& operator=(const NcclExchange&) = delete;

  [[nodiscard]] const comm::World& world() const override { return world_; }

  void merge_sections(const double* own, double* all, u64 count, const cuda::Stream& stream) override {
    check(ncclAllReduce(own, all, count, ncclUint64, ncclSum, communicator_, stream.get()));
  }

  void fill_ghosts(const comm::Halo& halo, const std::vector<double*>& rows, const cuda::Stream& stream) override {
    check(ncclGroupStart());
    for (double* row : rows) {
      for (const comm::Transfer& send : halo.sends) {
        check(ncclSend(row + send.offset, send.count, ncclDouble, send.peer, communicator_, stream.get()));
      }
      for (const comm::Transfer& receive : halo.receives) {
        check(ncclRecv(row + receive.offset, receive.count, ncclDouble, receive.peer, communicator_, stream.get()));
      }
    }
    check(ncclGroupEnd());
  }

  void send_and_receive(const comm::Halo& messages, double* values, const cuda::Stream& stream) override {
    fill_ghosts(messages, {values}, stream);
  }

  [[nodiscard]] bool can_be_captured() const override { return true; }
  void guard(const std::function<void()>& work) override { watch(work); }

 private:
  // NCCL does not report a dead peer on the same node, and any CUDA call can then block forever, as can NCCL's own
  // abort. So a watchdog thread ends the job after a timeout.
  void watch(const std::function<void()>& work) {
    if (world_.size() == 1) return work();
    const comm::Watchdog watchdog("the exchange through NCCL", [this]() -> std::optional<std::string> {
      ncclResult_t state = ncclSuccess;
      if (communicator_ != nullptr) ncclCommGetAsyncError(communicator_, &state);
      if (state == ncclSuccess || state == ncclInProgress) return std::nullopt;
      return describe(state);
    });
    work();
  }

  comm::World world_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<DeviceExchange> make_nccl_exchange(const comm::World& world) {
  return std::make_unique<NcclExchange>(world.duplicate());
}

std::string nccl_version() {
  int code = 0;
  check(ncclGetVersion(&code));
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

}  // namespace gcmap::gpu
