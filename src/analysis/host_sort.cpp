#include "analysis/host_sort.hpp"

#include <algorithm>
#include <numeric>

#include "base/hash.hpp"
#include "engine/parallel_for.hpp"
#include "engine/sort_key.hpp"

namespace gcmap::analysis {
namespace {

// The ranks exchange their values in several rounds, so that the message buffers hold only a small part at a time.
constexpr u64 kRounds = 16;
constexpr u64 kSamplesPerBucket = 64;

// Sorts in place. The values are partitioned at medians until there are at least two pieces per thread, and then the
// pieces are sorted in parallel.
template <class Less = std::less<>>
void parallel_sort(int threads, std::span<u64> values, Less less = {}) {
  if (threads == 1 || values.size() < 1UL << 16) return std::sort(values.begin(), values.end(), less);
  const auto edge = [&](u64 piece, u64 pieces) { return values.begin() + i64(values.size() * piece / pieces); };
  u64 pieces = 1;
  for (; pieces < 2UL * threads; pieces *= 2) {
    engine::parallel_for(threads, pieces, [&](u64 p) {
      std::nth_element(edge(p, pieces), edge(2 * p + 1, 2 * pieces), edge(p + 1, pieces), less);
    });
  }
  engine::parallel_for(threads, pieces, [&](u64 p) { std::sort(edge(p, pieces), edge(p + 1, pieces), less); });
}

// Treats `keys` as rows of `width` keys, and returns the index of one occurrence of each distinct row.
std::vector<u64> distinct_rows(std::span<const u64> keys, u64 width, int threads) {
  const auto row = [&](u64 index) { return keys.subspan(index * width, width); };
  std::vector<u64> order(keys.size() / width);
  std::iota(order.begin(), order.end(), 0UL);
  parallel_sort(threads, order, [&](u64 a, u64 b) { return std::ranges::lexicographical_compare(row(a), row(b)); });
  order.erase(std::unique(order.begin(), order.end(), [&](u64 a, u64 b) { return std::ranges::equal(row(a), row(b)); }),
              order.end());
  return order;
}

// Counts the distinct rows of all ranks. A row's hash decides to which rank and in which round it is sent, so equal
// rows arrive together and are counted once.
u64 count_distinct_rows(std::span<const u64> keys, u64 width, const comm::Workers& workers) {
  const std::vector<u64> own = distinct_rows(keys, width, workers.threads);
  if (!workers.world) return own.size();
  const u64 ranks = workers.world->size();
  u64 count = 0;
  for (u64 round = 0; round < kRounds; ++round) {
    std::vector<std::vector<u64>> outgoing(ranks);
    for (const u64 index : own) {
      const std::span row = keys.subspan(index * width, width);
      const u64 bucket = hash(std::as_bytes(row)) % (ranks * kRounds);
      std::vector<u64>& message = outgoing[bucket / kRounds];
      if (bucket % kRounds == round) message.insert(message.end(), row.begin(), row.end());
    }
    std::vector<u64> arrived;
    for (const std::vector<u64>& message : workers.world->all_to_all(outgoing))
      arrived.insert(arrived.end(), message.begin(), message.end());
    count += distinct_rows(arrived, width, workers.threads).size();
  }
  workers.world->sum({&count, 1});
  return count;
}

// Chooses splitters from a sample of all ranks' keys, and returns the index in `sorted` at which each bucket begins,
// followed by the end of the last. The buckets cover the same key ranges on every rank, and are about equally full.
// Equal keys are always in the same bucket.
std::vector<u64> bucket_edges(std::span<const u64> sorted, u64 maps, const comm::World& world) {
  const u64 buckets = world.size() * kRounds;
  const u64 stride = divide_up(maps, buckets * kSamplesPerBucket);
  std::vector<u64> own;
  // Each rank starts at a different offset. Otherwise ranks with similar values would all sample the same quantiles.
  for (u64 i = stride * world.rank() / world.size(); i < sorted.size(); i += stride) own.push_back(sorted[i]);
  std::vector<u64> samples;
  for (const std::vector<u64>& part : world.all_to_all(std::vector(world.size(), own)))
    samples.insert(samples.end(), part.begin(), part.end());
  std::ranges::sort(samples);
  std::vector<u64> edges{0};
  for (u64 b = 1; b < buckets; ++b)
    edges.push_back(std::ranges::lower_bound(sorted, samples[samples.size() * b / buckets]) - sorted.begin());
  edges.push_back(sorted.size());
  return edges;
}

// Returns key, count, key, count, ... With this encoding a synchronised system sends almost no data.
std::vector<u64> run_length_encode(std::span<const u64> sorted) {
  std::vector<u64> runs;
  for (const u64 key : sorted) {
    if (runs.empty() || runs[runs.size() - 2] != key) runs.insert(runs.end(), {key, 0});
    ++runs.back();
  }
  return runs;
}

// A sample sort: each rank receives one segment of the range of values and counts the gaps in it. Then every rank joins
// the counts of all segments.
void count_across_ranks(std::span<const u64> sorted, u64 maps, const comm::World& world, GapCounter& counter) {
  const std::vector<u64> edges = bucket_edges(sorted, maps, world);
  for (u64 round = 0; round < kRounds; ++round) {
    std::vector<std::vector<u64>> outgoing;
    for (u64 b = round; b + 1 < edges.size(); b += kRounds)
      outgoing.push_back(run_length_encode(sorted.subspan(edges[b], edges[b + 1] - edges[b])));
    std::vector<std::pair<u64, u64>> runs;
    for (const std::vector<u64>& message : world.all_to_all(outgoing)) {
      for (size_t k = 0; k < message.size(); k += 2) runs.emplace_back(message[k], message[k + 1]);
    }
    std::ranges::sort(runs);
    for (const auto& [key, count] : runs) counter.add(key, count);
  }
  counter.join_ranks(world);
}

}  // namespace

std::vector<u64> read_rows(Engine& engine, const engine::ClusterRequest& request, Range systems, u64 maps) {
  const u64 width = request.arrays.size();
  const u64 at_once = divide_up(engine::kMaxValuesPerRead, systems.size());
  std::vector<u64> keys(systems.size() * maps * width);
  std::vector<double> values;
  for (u64 a = 0; a < width; ++a) {
    const double period = a == 0 ? request.period : 0;
    for (u64 begin = 0; begin < maps; begin += at_once) {
      const u64 count = std::min(at_once, maps - begin);
      values.resize(systems.size() * count);
      engine.read_array(request.arrays[a], systems, {begin, begin + count}, values);
      for (u64 s = 0; s < systems.size(); ++s) {
        for (u64 i = 0; i < count; ++i)
          keys[(s * maps + begin + i) * width + a] = engine::key_of(values[s * count + i], period);
      }
    }
  }
  return keys;
}

u64 sort_and_count(std::span<u64> rows, u64 width, u64 maps, const comm::Workers& workers, GapCounter& counter) {
  const u64 distinct = width > 1 ? count_distinct_rows(rows, width, workers) : 0;
  const std::span leading = rows.first(rows.size() / width);
  for (u64 i = 0; i < leading.size(); ++i) leading[i] = rows[i * width];
  parallel_sort(workers.threads, leading);
  if (workers.world) {
    count_across_ranks(leading, maps, *workers.world, counter);
  } else {
    for (const u64 key : leading) counter.add(key, 1);
  }
  return width > 1 ? distinct : counter.distinct();
}

u64 host_sort_bytes(u64 width, u64 own_maps) {
  const u64 held = (width > 1 ? width + 1 : 1) * (own_maps + engine::kMaxValuesPerRead);
  return sizeof(u64) * (held + held / 2 + engine::kMaxValuesPerRead);  // held / 2 is for the message buffers
}

}  // namespace gcmap::analysis
