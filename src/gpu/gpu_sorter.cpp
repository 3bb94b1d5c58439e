// Whole systems that fit in the scratch memory are sorted together. A larger or a split system is sorted by a sample
// sort: rows drawn at random cut it into segments, and in each round every rank collects one segment and sorts it.
#include "gpu/gpu_sorter.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "gpu/sort_kernels.hpp"

namespace gcmap::gpu {
namespace {

using engine::ClusterRequest;

// Sorting more maps at once would be no faster. The kernels also rely on this limit, since they index with 32 bits.
constexpr u64 kMaxMapsAtOnce = 1UL << 28;
constexpr u64 kMaxSummaryWords = 1UL << 22;  // of several systems
// With this many samples the sizes of the segments scatter by about 6%.
constexpr u64 kSamplesPerSegment = 256;

// The sizes of segments change a little from call to call. The margin saves allocating again each time.
template <class Buffer>
void reserve_with_margin(Buffer& buffer, u64 size) {
  if (size > buffer.size()) buffer.reserve(size + size / 8);
}

// How one system is cut. Rank r sorts segment r * rounds + k in round k.
struct Division {
  u64 rounds = 0;
  std::vector<u64> splitters;              // [segment, and one more][key]: the extended row at which it begins
  std::vector<std::vector<u64>> outgoing;  // [rank][round]: the maps that this rank sends
  std::vector<std::vector<u64>> incoming;  // [rank][round]: the maps that this rank receives

  static u64 total(const std::vector<std::vector<u64>>& counts, u64 round) {
    u64 sum = 0;
    for (const std::vector<u64>& of_rank : counts) sum += of_rank[round];
    return sum;
  }
  [[nodiscard]] u64 most_maps_in_a_round() const {
    u64 most = 0;
    for (u64 round = 0; round < rounds; ++round)
      most = std::max({most, total(outgoing, round), total(incoming, round)});
    return most;
  }
};

class GpuSorter final : public engine::StateSorter {
 public:
  explicit GpuSorter(SorterContext context)
      : context_(std::move(context)), batch_(context_.batch), stream_(context_.stream) {}

  [[nodiscard]] u64 systems_at_once(const ClusterRequest& request) const override {
    if (batch_.split) return 1;
    const u64 words = sort::summary_words(request.tolerances.size(), std::min(request.largest, batch_.maps()));
    return std::max(1UL, std::min(capacity(request) / batch_.maps(), kMaxSummaryWords / words));
  }

  std::span<const u64> summarise(const ClusterRequest& request, Range systems, const comm::Workers& workers) override {
    const std::vector<sort::Column> columns = columns_from(request, systems.begin);
    if (batch_.split || batch_.maps() > capacity(request)) return sample_sort(request, columns, workers);
    return sort_and_summarise(request, {columns, u32(systems.size()), u32(batch_.maps())});
  }

 private:
  // The most maps to sort at once. A sample sort also holds the rows that it receives and those that it sends.
  [[nodiscard]] u64 capacity(const ClusterRequest& request) const {
    const u64 bytes_per_map = sort::kScratchBytesPerMap + 2 * sizeof(double) * request.arrays.size();
    return std::min(kMaxMapsAtOnce, context_.memory / bytes_per_map);
  }

  [[nodiscard]] std::vector<sort::Column> columns_from(const ClusterRequest& request, u64 system) const {
    std::vector<sort::Column> columns;
    for (const u32 array : request.arrays) {
      const Precision precision = context_.model.arrays[array].precision;
      const u64 offset = system * batch_.own_maps().size() * formula::bytes_of(precision);
      columns.push_back({static_cast<const char*>(context_.address_of(array)) + offset, precision == Precision::f32});
    }
    columns.front().period = request.period;
    return columns;
  }

  std::span<const u64> sort_and_summarise(const ClusterRequest& request, const sort::Segments& segments) {
    const auto sizes = u32(std::min<u64>(request.largest, segments.maps));
    const u64 words = segments.count * sort::summary_words(request.tolerances.size(), sizes);
    reserve_with_margin(scratch_, sort::scratch_bytes(segments.count * segments.maps));
    reserve_with_margin(summaries_, words);
    reserve_with_margin(host_summaries_, words);
    sort::summarise(segments, request.tolerances, sizes, scratch_.get(), summaries_.get(), stream_.get());
    stream_.copy(host_summaries_.get(), summaries_.get(), words * sizeof(u64));
    return {host_summaries_.get(), words};
  }

  std::span<const u64> sample_sort(const ClusterRequest& request, const std::vector<sort::Column>& columns,
                                   const comm::Workers& workers) {
    upload(columns_, columns);
    const u64 width = columns.size();
    const sort::OwnMaps own{columns_.get(), u32(width), batch_.own_maps().begin, batch_.own_maps().size()};
    const Division division = divide_to_fit(own, capacity(request), workers);
    reserve_with_margin(rows_, (batch_.split ? 2 : 1) * division.most_maps_in_a_round() * width);

    own_segments_.clear();
    for (u64 round = 0; round < division.rounds; ++round) {
      const u64 maps = collect_segment(own, division, round);
      if (maps == 0) continue;
      const u64* next_row = &division.splitters[(batch_.rank * division.rounds + round + 1) * (width + 1)];
      std::vector<sort::Column> collected(width);
      for (u64 c = 0; c < width; ++c)
        collected[c] = {.values = rows_.get() + c, .stride = u32(width), .following_key = next_row[c]};
      const std::span summary = sort_and_summarise(request, {collected, 1, u32(maps)});
      own_segments_.insert(own_segments_.end(), summary.begin(), summary.end());
    }
    return own_segments_;
  }

  // Chance, or an uneven spread of the values over the ranks, may make a round too large. More rounds then cure that.
  Division divide_to_fit(const sort::OwnMaps& own, u64 most_maps, const comm::Workers& workers) {
    u64 rounds = divide_up(batch_.partition.maps_of(0).size(), most_maps - most_maps / 4);
    workers.max({&rounds, 1});
    for (;; rounds *= 2) {
      Division division = divide(own, rounds, workers);
      if (!workers.any(division.most_maps_in_a_round() > most_maps)) return division;
    }
  }

  // Leaves the splitters in `splitters_`.
  Division divide(const sort::OwnMaps& own, u64 rounds, const comm::Workers& workers) {
    const u64 segments = batch_.partition.ranks() * rounds;
    Division division{rounds, choose_splitters(own, segments, workers)};
    upload(splitters_, division.splitters);
    std::vector<u64> counts(segments);
    upload(positions_, counts);
    sort::distribute(own, {splitters_.get(), u32(segments)}, positions_.get(), nullptr, stream_.get());
    stream_.copy(counts.data(), positions_.get(), segments * sizeof(u64));
    for (auto first = counts.begin(); first != counts.end(); first += i64(rounds))
      division.outgoing.emplace_back(first, first + i64(rounds));
    division.incoming = workers.world ? workers.world->all_to_all(division.outgoing) : division.outgoing;
    return division;
  }

  std::vector<u64> choose_splitters(const sort::OwnMaps& own, u64 segments, const comm::Workers& workers) {
    const u64 length = own.width + 1;
    const u64 samples = segments * kSamplesPerSegment;
    // The indices are random, because evenly spaced ones could all meet the same phase of a periodic pattern.
    std::vector<u64> rows(samples * length);
    for (u64 k = 0; k < samples; ++k)
      rows[k * length + own.width] = hash(std::as_bytes(std::span(&k, 1))) % batch_.maps();
    upload(splitters_, rows);
    sort::read_rows(own, splitters_.get(), samples, stream_.get());
    stream_.copy(rows.data(), splitters_.get(), rows.size() * sizeof(u64));
    workers.sum(rows);

    std::vector<std::span<const u64>> sorted(samples);
    for (u64 k = 0; k < samples; ++k) sorted[k] = std::span(rows).subspan(k * length, length);
    std::ranges::sort(sorted, std::ranges::lexicographical_compare);
    std::vector<u64> splitters(length, 0);
    for (u64 k = kSamplesPerSegment; k < samples; k += kSamplesPerSegment)
      splitters.insert(splitters.end(), sorted[k].begin(), sorted[k].end());
    splitters.insert(splitters.end(), length, engine::kAboveAllKeys);
    return splitters;
  }

  // Brings the rows of this rank's segment to the front of `rows_`, and returns their number. The rows to be sent are
  // put behind them.
  u64 collect_segment(const sort::OwnMaps& own, const Division& division, u64 round) {
    const int ranks = batch_.partition.ranks();
    const u64 maps = Division::total(division.incoming, round);
    comm::Halo messages;
    std::vector<u64> positions(ranks);
    u64 received = 0;
    u64 sent = maps;
    for (int rank = 0; rank < ranks; ++rank) {
      const u64 in = division.incoming[rank][round];
      const u64 out = rank == batch_.rank ? 0 : division.outgoing[rank][round];
      positions[rank] = rank == batch_.rank ? received : sent;
      if (in > 0 && rank != batch_.rank) messages.receives.push_back({rank, received * own.width, in * own.width});
      if (out > 0) messages.sends.push_back({rank, sent * own.width, out * own.width});
      received += in;
      sent += out;
    }
    upload(positions_, positions);
    const sort::Buckets buckets{splitters_.get() + round * (own.width + 1), u32(ranks), u32(division.rounds)};
    sort::distribute(own, buckets, positions_.get(), rows_.get(), stream_.get());
    if (ranks > 1) {
      context_.exchange->guard([&] {
        context_.exchange->send_and_receive(messages, rows_.get(), stream_);
        stream_.wait();
      });
    }
    return maps;
  }

  template <class T>
  void upload(cuda::DeviceBuffer<T>& buffer, const std::vector<T>& values) const {
    buffer.reserve(values.size());
    stream_.copy(buffer.get(), values.data(), values.size() * sizeof(T));
  }

  SorterContext context_;
  const engine::Batch& batch_;
  const cuda::Stream& stream_;
  cuda::DeviceBuffer<char> scratch_;
  cuda::DeviceBuffer<u64> summaries_;
  cuda::PinnedBuffer<u64> host_summaries_;

  // For the sample sort.
  cuda::DeviceBuffer<sort::Column> columns_;
  cuda::DeviceBuffer<u64> splitters_, positions_;
  cuda::DeviceBuffer<double> rows_;
  std::vector<u64> own_segments_;
};

}  // namespace

// Most of the spare memory is left for the next batch, and for other ranks on the same GPU. If the state fills all that
// the plan may use, the sorter takes a little of what the plan always leaves free.
u64 memory_for_sorting(const engine::Hardware& hardware, u64 engine_bytes) {
  constexpr u64 kFromReserve = 256UL << 20;
  constexpr u64 kLeast = 1UL << 20;
  size_t free = 0;
  size_t total = 0;
  cuda::check(cudaMemGetInfo(&free, &total));
  const u64 spare = hardware.memory - std::min(hardware.memory, engine_bytes);
  return std::max(kLeast, std::min(spare / 4 + kFromReserve, free / 2));
}

std::unique_ptr<engine::StateSorter> make_gpu_sorter(SorterContext context) {
  return std::make_unique<GpuSorter>(std::move(context));
}

}  // namespace gcmap::gpu
