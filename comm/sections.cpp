#include "comm/sections.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

namespace gcmap::comm {
namespace {

// A section, in subtrees. The last one of the tree may reach past the last subtree.
struct Node {
  u64 first;
  u64 size;
};

std::vector<Node> sections_of_all_ranks(const Partition& partition, u64 top_node_size) {
  std::vector<Node> sections;
  for (int rank = 0; rank < partition.ranks(); ++rank) {
    const Range share = partition.subtrees_of(rank);
    for (u64 first = share.begin; first < share.end; first += sections.back().size) {
      u64 size = top_node_size;
      while (first % size != 0 || std::min(first + size, partition.subtrees()) > share.end) size /= 2;
      sections.push_back({first, size});
    }
  }
  return sections;
}

}  // namespace

Sections::Sections(const Partition& partition, int rank) {
  // Shares differ by at most one subtree, so no node of this size has two boundaries between shares inside it.
  const u64 top_node_size = std::bit_floor(partition.subtrees_of(0).size());
  std::vector<Node> sections = sections_of_all_ranks(partition, top_node_size);
  std::ranges::sort(sections, {},
                    [&](Node node) { return std::tuple(node.first / top_node_size, node.size, node.first); });

  const Range share = partition.subtrees_of(rank);
  const Range own_tiles{0, divide_up(partition.maps_of(rank).size(), kTile)};
  const auto first_tile = [&](u64 subtree) { return (subtree - share.begin) * partition.tiles_per_subtree(); };
  for (u32 slot = 0; slot < sections.size(); ++slot) {
    const auto [first, size] = sections[slot];
    if (first / top_node_size == first_slots_.size()) first_slots_.push_back(slot);
    if (share.contains(first))
      own_.push_back({intersection({first_tile(first), first_tile(first + size)}, own_tiles), slot});
  }
  first_slots_.push_back(u32(sections.size()));
  std::ranges::sort(own_, {}, [](const Section& section) { return section.tiles.begin; });
}

void Sections::reduce(std::vector<double>& message, std::span<const Combine> kinds) const {
  const u64 width = kinds.size();
  const auto combine_into = [&](u64 left, u64 right) {
    for (u64 k = 0; k < width; ++k)
      message[left * width + k] = combine(kinds[k], message[left * width + k], message[right * width + k]);
  };
  for (u64 node = 0; node < top_nodes(); ++node) {
    for (u64 slot = first_slots_[node] + 1; slot < first_slots_[node + 1]; ++slot)
      combine_into(first_slots_[node], slot);
  }
  // Neighbouring top nodes combine in pairs, level by level, until the first slot holds the roots.
  for (u64 distance = 1; distance < top_nodes(); distance *= 2) {
    for (u64 node = 0; node + distance < top_nodes(); node += 2 * distance)
      combine_into(first_slots_[node], first_slots_[node + distance]);
  }
  message.resize(width);
}

void merge_sections(const World& world, std::span<double> message) {
  std::vector<u64> bits(message.size());
  std::ranges::transform(message, bits.begin(), [](double value) { return ieee::to_bits(value); });
  world.sum(bits);
  std::ranges::transform(bits, message.begin(), [](u64 word) { return ieee::from_bits(word); });
}

}  // namespace gcmap::comm
