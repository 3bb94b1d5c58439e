#include "gpu/window_launcher.hpp"

#include <algorithm>
#include <utility>

#include "engine/window_exchange.hpp"

namespace gcmap::gpu {

namespace {

// The running sums at the last end of one window are also those before the window that follows it on the ring. So the
// blocks take a run of nodes, then the run that is one window further, and so on, and find half of those sums in L2.
std::vector<u32> order_by_windows(u64 nodes, u64 nodes_per_window) {
  constexpr u64 kRun = 8;
  std::vector<u32> order;
  std::vector<bool> is_taken(nodes);
  for (u64 first = 0, lowest = 0; order.size() < nodes; first = (first + std::max(kRun, nodes_per_window)) % nodes) {
    while (is_taken[lowest]) ++lowest;
    if (is_taken[first] && is_taken[(first + kRun - 1) % nodes]) first = lowest;
    for (u64 k = 0; k < kRun; ++k) {
      const u64 node = (first + k) % nodes;
      if (!is_taken[node]) order.push_back(u32(node));
      is_taken[node] = true;
    }
  }
  return order;
}

}  // namespace

WindowLauncher::WindowLauncher(const Program& program, const engine::Batch& batch, u64 node_maps,
                               const cuda::Stream& stream)
    : program_(program),
      batch_(batch),
      stream_(stream),
      sum_level_(program.library.kernel("sum_window_level")),
      scan_level_(program.library.kernel("scan_window_level")),
      node_maps_(node_maps),
      node_order_(batch.split ? 0 : divide_up(batch.maps(), node_maps)) {
  const comm::Partition& partition = batch.partition;
  u64 nodes = divide_up(batch.own_maps().size(), kTile);
  const auto add_level = [&](u64 fan_in, bool is_merged) {
    const Range own = is_merged ? partition.subtrees_of(batch.rank) : Range{0, divide_up(nodes, fan_in)};
    nodes = is_merged ? partition.subtrees() : own.size();
    const u64 size = 2 * batch.members * program.model.windows.size() * nodes;
    levels_.push_back(
        {fan_in, own, nodes, cuda::DeviceBuffer<double>(size), cuda::zeros<double>(is_merged ? size : 0, stream)});
  };
  for (u64 to_subtree = batch.split ? partition.tiles_per_subtree() : 0; to_subtree > 0;) {
    const bool is_merged = to_subtree <= WindowLayout::kNodesPerWarp;
    add_level(std::min(to_subtree, WindowLayout::kNodesPerWarp), is_merged);
    to_subtree = is_merged ? 0 : to_subtree / WindowLayout::kNodesPerWarp;
  }
  while (nodes > WindowLayout::kNodesPerWarp) add_level(WindowLayout::kNodesPerWarp, false);
}

bool WindowLauncher::set_parameters(std::span<const double> values) {
  const Model& model = program_.model;
  std::vector<u64> radii;
  for (u64 system = 0; system < batch_.systems; ++system) {
    const auto own = values.subspan(system * model.parameters.size(), model.parameters.size());
    std::ranges::copy(engine::radii_of(model, batch_, own), std::back_inserter(radii));
  }
  if (std::exchange(radii_, radii) == radii) return false;
  if (batch_.split) {
    plan_messages();
  } else {
    const auto order = order_by_windows(node_order_.size(), (2 * radii.front() + node_maps_ / 2) / node_maps_);
    stream_.copy(node_order_.get(), order.data(), node_order_.bytes());
  }
  return batch_.split;
}

void WindowLauncher::plan_messages() {
  const Model& model = program_.model;
  const u64 windows = model.windows.size();
  const u64 size = WindowLayout::of(batch_.own_maps().size(), true).size();
  for (u64 buffer = 0; comm::Halo & messages : messages_) {
    messages = {};
    for (u64 k = 0; k < batch_.members * windows; ++k)
      engine::add_window_messages(messages, batch_, radii_[k / windows / model.copies * windows + k % windows],
                                  k * size, buffer);
    ++buffer;
  }
}

void WindowLauncher::enqueue(const BatchView& view, u32 buffer) const {
  bool follows_kernel = view.own_maps > 0;
  // `index` is that of the parents' level. The top has none.
  const auto launch = [&](cudaKernel_t kernel, size_t index, double* parents) {
    WindowLaunch argument{.batch = view,
                          .buffer = buffer,
                          .child_count = divide_up(view.own_maps, kTile),
                          .parent_count = 1,
                          .fan_in = WindowLayout::kNodesPerWarp};
    if (index > 0) {
      const Level& below = levels_[index - 1];
      argument.children = {below.sums.get(), below.nodes};
      argument.child_count = below.nodes;
    }
    if (index < levels_.size()) {
      const Level& level = levels_[index];
      argument.parents = {parents, level.nodes};
      argument.parent_count = level.own.size();
      argument.first_parent = level.own.begin;
      argument.fan_in = u32(level.fan_in);
    }
    const u64 threads = 32 * view.members * program_.model.windows.size() * argument.parent_count;
    if (threads == 0) return;
    stream_.launch(kernel,
                   {.blocks = divide_up(threads, WindowLaunch::kThreads),
                    .threads = WindowLaunch::kThreads,
                    .overlaps = std::exchange(follows_kernel, true) && program_.hardware.architecture >= 90},
                   &argument);
  };
  for (size_t index = 0; const Level& level : levels_) {
    const bool is_merged = level.unmerged.size() > 0;
    launch(sum_level_, index++, (is_merged ? level.unmerged : level.sums).get());
    if (!is_merged) continue;
    program_.exchange->merge_sections(level.unmerged.get(), level.sums.get(), level.sums.size(), stream_);
    follows_kernel = false;
  }
  launch(scan_level_, levels_.size(), nullptr);
  for (size_t index = levels_.size(); index-- > 0;) launch(scan_level_, index, levels_[index].sums.get());
  if (batch_.split) program_.exchange->send_and_receive(messages_.at(buffer), view.windows, stream_);
}

}  // namespace gcmap::gpu
