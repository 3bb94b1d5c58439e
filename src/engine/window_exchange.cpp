#include "engine/window_exchange.hpp"

#include "model/system_value.hpp"

namespace gcmap::engine {
namespace {

Range tiles_of(const comm::Partition& partition, int rank) {
  const Range maps = partition.maps_of(rank);
  return {divide_up(maps.begin, kTile), divide_up(maps.end, kTile)};
}

// The tiles that one end of a rank's windows passes through. Those after the last tile continue its numbering.
Range tiles_at(const comm::Partition& partition, int rank, int end, u64 radius) {
  const Range own = partition.maps_of(rank);
  if (own.empty()) return {};
  const auto maps = i64(partition.maps());
  const WindowEnd<i64> place(end, i64(radius), maps, i64(own.begin), true);
  const auto last = i64(own.size() - 1);
  return {u64(place.origin) / kTile,
          u64(place.origin + place.position(last, place.has_wrapped(last, maps))) / kTile + 1};
}

}  // namespace

std::vector<u64> radii_of(const Model& model, const Batch& batch, std::span<const double> parameters) {
  std::vector<u64> radii;
  radii.reserve(model.windows.size());
  for (const model::Window& window : model.windows)
    radii.push_back(u64(model::value_with(model, window.radius, batch.maps(), parameters)));
  return radii;
}

void add_window_messages(comm::Halo& messages, const Batch& batch, u64 radius, u64 first, u64 buffer) {
  const comm::Partition& partition = batch.partition;
  const WindowLayout layout = WindowLayout::of(batch.own_maps().size(), true);
  const u64 ring = divide_up(partition.maps(), kTile);
  // Calls visit(first tile of the sender, first tile of the receiver, tiles) for each run of tiles between the two.
  const auto for_each_run = [&](int sender, int receiver, int end, const auto& visit) {
    const Range held = tiles_of(partition, sender);
    const Range wanted = tiles_at(partition, receiver, end, radius);
    for (const u64 lap : {0UL, ring}) {
      const Range run = intersection(wanted, {lap + held.begin, lap + held.end});
      if (!run.empty()) visit(run.begin - lap - held.begin, run.begin - wanted.begin, run.size());
    }
  };
  for (int end = 0; end < kWindowEnds; ++end) {
    for (int peer = 0; peer < partition.ranks(); ++peer) {
      for_each_run(batch.rank, peer, end, [&](u64 from, u64 /*to*/, u64 tiles) {
        messages.sends.push_back({peer, first + layout.running(buffer) + from * kTile, tiles * kTile});
        messages.sends.push_back({peer, first + WindowLayout::kPrefixes + 2 * from, 2 * tiles});
      });
      for_each_run(peer, batch.rank, end, [&](u64 /*from*/, u64 to, u64 tiles) {
        messages.receives.push_back({peer, first + layout.received_running(end) + to * kTile, tiles * kTile});
        messages.receives.push_back({peer, first + layout.received_prefixes(end) + 2 * to, 2 * tiles});
      });
    }
  }
}

}  // namespace gcmap::engine
