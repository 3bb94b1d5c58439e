// The exchange through MPI and host memory. It is needed when ranks share a GPU, which NCCL does not allow.
#include <algorithm>
#include <span>
#include <utility>

#include "comm/sections.hpp"
#include "gpu/exchange.hpp"

namespace gcmap::gpu {
namespace {

constexpr u64 kValuesPerPiece = 1UL << 17;

// The next piece of each message that has more than `done` values.
std::vector<comm::Transfer> next_pieces(const std::vector<comm::Transfer>& messages, u64 done) {
  std::vector<comm::Transfer> pieces;
  for (const auto& [peer, offset, count] : messages) {
    if (count > done) pieces.push_back({peer, offset + done, std::min(count - done, kValuesPerPiece)});
  }
  return pieces;
}

class MpiExchange final : public DeviceExchange {
 public:
  explicit MpiExchange(const comm::World& world) : world_(world.duplicate()) {}

  [[nodiscard]] const comm::World& world() const override { return world_; }

  void merge_sections(const double* own, double* all, u64 count, const cuda::Stream& stream) override {
    staging_.reserve(count);
    stream.copy(staging_.get(), own, count * sizeof(double));
    comm::merge_sections(world_, {staging_.get(), count});
    stream.copy(all, staging_.get(), count * sizeof(double));
  }

  void fill_ghosts(const comm::Halo& halo, const std::vector<double*>& rows, const cuda::Stream& stream) override {
    // Only the values that are sent or received are copied through the host, packed into one buffer.
    comm::Halo packed = halo;
    u64 size = 0;
    for (auto* transfers : {&packed.sends, &packed.receives}) {
      for (comm::Transfer& transfer : *transfers) transfer.offset = std::exchange(size, size + transfer.count);
    }
    staging_.reserve(size);
    const std::span host(staging_.get(), size);
    for (double* row : rows) {
      for (size_t k = 0; k < halo.sends.size(); ++k) {
        stream.copy(&host[packed.sends[k].offset], row + halo.sends[k].offset, halo.sends[k].count * sizeof(double));
      }
      world_.exchange_halo(packed, std::as_writable_bytes(host), sizeof(double));
      for (size_t k = 0; k < halo.receives.size(); ++k) {
        stream.copy(row + halo.receives[k].offset, &host[packed.receives[k].offset],
                    halo.receives[k].count * sizeof(double));
      }
    }
  }

  // Long messages go piece by piece, so that they need little pinned memory and stay in the host's cache.
  void send_and_receive(const comm::Halo& messages, double* values, const cuda::Stream& stream) override {
    for (u64 done = 0;; done += kValuesPerPiece) {
      const comm::Halo pieces{next_pieces(messages.sends, done), next_pieces(messages.receives, done)};
      if (pieces.sends.empty() && pieces.receives.empty()) return;
      fill_ghosts(pieces, {values}, stream);
    }
  }

  [[nodiscard]] bool can_be_captured() const override { return false; }
  void guard(const std::function<void()>& work) override { work(); }

 private:
  comm::World world_;
  cuda::PinnedBuffer<double> staging_;
};

}  // namespace

std::unique_ptr<DeviceExchange> make_mpi_exchange(const comm::World& world) {
  return std::make_unique<MpiExchange>(world);
}

}  // namespace gcmap::gpu
