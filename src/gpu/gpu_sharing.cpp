#include "gpu/gpu_sharing.hpp"

#include <set>
#include <utility>

namespace gcmap::gpu {

Sharing sharing_among(std::span<const GpuAddress> ranks) {
  std::set<std::string> gpus;
  std::set<std::pair<std::string, std::string>> cards;
  for (const GpuAddress& rank : ranks) {
    gpus.insert(rank.uuid);
    cards.emplace(rank.host, rank.bus_id);
  }
  return gpus.size() < ranks.size() ? Sharing::gpu : cards.size() < ranks.size() ? Sharing::card : Sharing::none;
}

}  // namespace gcmap::gpu
