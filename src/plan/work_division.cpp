#include "plan/work_division.hpp"

#include <bit>
#include <cmath>
#include <map>
#include <numbers>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "engine/engine.hpp"
#include "model/stop.hpp"

namespace gcmap::plan {
namespace {

// The memory limits for a batch of several systems. A larger batch would not be faster, and would enlarge checkpoints.
constexpr u64 kBatchBytesOnCpu = 128UL << 20;
constexpr u64 kBatchBytesOnGpu = 2UL << 30;
constexpr u64 kBatchBytesOnHost = 64UL << 20;
// If systems stop, the last few of each batch leave most of a GPU idle. So there the batches are larger and fewer.
constexpr u64 kBatchBytesOnHostWithStop = 512UL << 20;
// A batch has few enough systems that the record buffer can hold this many values of each dataset for each system.
// Otherwise the writes to the file would be too small to be efficient.
constexpr u64 kValuesPerWrite = 512;
// Systems that fit on one rank are split only if that saves at least this fraction of the time, because the estimates
// are rough and whole systems need no communication.
constexpr double kSplitMustSave = 0.1;
// To balance the load, the work is cut into about kPiecesPerRank pieces of equal cost per rank, and at most kMaxPieces
// in all. Each value of N gets at least one piece, and its systems go to at most as many ranks as it has pieces.
constexpr u64 kPiecesPerRank = 64;
constexpr u64 kMaxPieces = 1 << 18;
// Systems that may stop are dealt to all ranks. But those from a checkpoint have a different t for each former rank,
// and so cannot share a batch. A rank gets only about this many pieces of them, which keeps its batches large.
constexpr u64 kResumedPiecesPerRank = 8;
constexpr u64 kMaxRanks = 1 << 20;

engine::Workload workload_of(const Model& model, u64 maps, u64 systems, int split_over) {
  return {comm::Partition(maps, std::max(1, split_over)).maps_of(0).size(), systems * model.copies, split_over};
}

// If one system does not fit on a rank, describes the memory that it needs and that the rank has. Otherwise returns "".
std::string memory_shortage(const Model& model, const Resources& resources, u64 maps, int split_over) {
  const engine::Hardware& hardware = resources.hardware;
  const engine::Workload load = workload_of(model, maps, 1, split_over);
  const u64 on_host = resources.diagnostics_bytes(load.maps);
  const u64 on_device = bytes_needed(model, load) + (hardware.is_gpu ? 0 : on_host);
  const auto describe_shortage = [](u64 needed, u64 present, std::string_view kind) {
    if (needed <= present) return std::string();
    return fmt::format("{} of {} on each rank, which has {}", format_bytes(needed), kind, format_bytes(present));
  };
  const std::string device = describe_shortage(on_device, hardware.memory, hardware.is_gpu ? "GPU memory" : "memory");
  return device.empty() ? describe_shortage(on_host, resources.host_memory, "host memory for its analysis") : device;
}

void check_fit(const Model& model, const Resources& resources, u64 maps) {
  const auto suffices = [&](u64 ranks) { return memory_shortage(model, resources, maps, int(ranks)).empty(); };
  if (suffices(resources.ranks)) return;
  // Find an upper bound by doubling before bisecting. The buffers for the exchange grow with the number of ranks, so a
  // system may not fit on a very large number either.
  u64 upper_bound = resources.ranks;
  while (upper_bound < kMaxRanks && !suffices(upper_bound)) upper_bound *= 2;
  const std::string enough = suffices(upper_bound)
                                 ? counted(first_where({upper_bound / 2, upper_bound}, suffices), "rank")
                                 : "No number of ranks";
  throw InputError(
      fmt::format("a system of {} does not fit on {}: it needs {}\n  {} with as much memory each would be enough.",
                  counted(maps, "map"), counted(resources.ranks, "rank"),
                  memory_shortage(model, resources, maps, resources.ranks), enough));
}

// Systems of equal N and equal progress, which are yet to be assigned.
struct Work {
  WorkItem all;
  u64 maps = 0;
  double steps = 0;  // that remain for each, on average
  u64 taken = 0;

  [[nodiscard]] u64 size() const { return all.positions.size() - taken; }
};

class Divider {
 public:
  Divider(const Study& study, const Model& model, const Resources& resources)
      : study_(study), model_(model), resources_(resources), order_(study), ranks_(resources.ranks) {}

  WorkDivision divide_work(std::vector<RangeProgress> progress_table) {
    const bool is_single_chain = study::chain_count(study_) == 1;
    std::vector<Work> work = sorted_by_cost(gather_work(std::move(progress_table)));
    const u64 too_large_for_one = first_that_does_not_fit(0);
    const u64 too_large_for_all = first_that_does_not_fit(resources_.ranks);
    const auto must_split = [&](const Work& w) {
      return resources_.always_split || (is_single_chain && ranks_ > 1) || w.maps >= too_large_for_one;
    };
    for (const Work& w : work) {
      whole_seconds_ += must_split(w) ? 0 : seconds(w, w.size(), false);
      if (w.all.stored) stored_systems_[w.maps] += w.size();
    }

    WorkDivision division{.whole = std::vector<std::vector<WorkItem>>(ranks_)};
    LoadBalancer loads(ranks_);
    std::vector<double> whole_seconds(ranks_);
    for (Work& w : work) {
      division.updates += double(w.size()) * double(w.maps) * w.steps;
      if (const u64 count = must_split(w) ? w.size() : count_worth_splitting(w); count > 0) {
        if (w.maps >= too_large_for_all) check_fit(model_, resources_, w.maps);
        division.seconds += seconds(w, count, true);
        division.split.push_back(take(w, count, true));
      }
      if (w.size() == 0) continue;
      const u64 ranks = ranks_for(w);
      const u64 each = divide_up(w.size(), ranks);
      const double of_system = seconds(w, each, false) / double(each);
      const bool may_stop = !study_.stops.empty();
      if (may_stop)
        w.all.positions =
            interleaved(w.all.positions.slice({std::exchange(w.taken, 0), w.all.positions.size()}), ranks);
      const bool needs_equal_counts = may_stop && ranks == ranks_;
      for (const auto [rank, portion] :
           needs_equal_counts ? loads.assign_equally(w.size(), of_system) : loads.assign(w.size(), of_system, ranks)) {
        division.whole[rank].push_back(take(w, portion, false));
        whole_seconds[rank] += double(portion) * of_system;
      }
    }
    division.seconds += std::ranges::max(whole_seconds);
    return division;
  }

 private:
  // The batch size and the speed for a given number of systems of equal N.
  struct BatchEstimate {
    u64 maps = 0;                 // of each system
    u64 size = 0;                 // systems in a batch
    double seconds_per_step = 0;  // of a batch; 0 until it has been computed
  };

  [[nodiscard]] std::vector<Work> gather_work(std::vector<RangeProgress> progress_table) const {
    const auto key = [&](const RangeProgress& each) {
      return std::tuple(order_.group_of(each.positions.begin), each.t, each.stored);
    };
    std::ranges::stable_sort(progress_table, {}, key);
    std::vector<Work> work;
    for (size_t k = 0; k < progress_table.size(); ++k) {
      const RangeProgress& each = progress_table[k];
      if (k == 0 || key(each) != key(progress_table[k - 1]))
        work.push_back({{.t = each.t, .stored = each.stored}, order_.maps_at(each.positions.begin)});
      work.back().all.positions.append(each.positions);
    }
    for (Work& w : work) w.steps = remaining_steps(w.all);
    return work;
  }

  // The start counts as one step, so that no work has zero cost. A stop that depends only on t and the parameters is
  // known in advance, and is averaged over a sample of the systems.
  [[nodiscard]] double remaining_steps(const WorkItem& item) const {
    constexpr u64 kSampleSize = 1024;
    if (!model_.stop || study_.continuation) return double(study_.chain_steps() - item.t + 1);
    const u64 samples = std::min(kSampleSize, item.positions.size());
    double steps = 0;
    for (u64 k = 0; k < samples; ++k) {
      const Range part = even_share(item.positions.size(), k, samples);
      const u64 index = part.begin + u64(double(part.size()) * std::fmod(0.5 + double(k) * std::numbers::phi, 1.0));
      const u64 end =
          model::latest_end(model_, study_, study::point_of(study_, order_.system_at(item.positions[index], 0)));
      steps += double(end - std::min(end, item.t) + 1);
    }
    return steps / double(samples);
  }

  // The most costly systems first.
  static std::vector<Work> sorted_by_cost(std::vector<Work> work) {
    std::ranges::stable_sort(work, std::greater{}, [](const Work& w) { return double(w.maps) * w.steps; });
    return work;
  }

  // The most ranks that get any of these systems.
  u64 ranks_for(const Work& w) {
    const bool may_stop = !study_.stops.empty();
    if (may_stop && w.all.stored)
      return std::min(ranks_, divide_up(kResumedPiecesPerRank * ranks_ * w.size(), stored_systems_[w.maps]));
    if (may_stop || whole_seconds_ <= 0) return ranks_;
    const auto all_pieces = double(std::max(ranks_, std::min(kPiecesPerRank * ranks_, kMaxPieces)));
    return u64(std::clamp(std::ceil(all_pieces * seconds(w, w.size(), false) / whole_seconds_), 1.0, double(ranks_)));
  }

  [[nodiscard]] u64 first_that_does_not_fit(int split_over) const {
    return first_where({1, study_.maps + 1},
                       [&](u64 maps) { return !memory_shortage(model_, resources_, maps, split_over).empty(); });
  }

  [[nodiscard]] engine::Workload load(u64 maps, u64 systems, int split_over) const {
    return workload_of(model_, maps, systems, split_over);
  }

  // The buffer space that one system's records need in order to be written kValuesPerWrite values at a time.
  [[nodiscard]] u64 record_bytes(u64 maps) const {
    u64 values = model_.recorded_series_values() * std::min(study_.series.rows(), kValuesPerWrite);
    if (const u64 width = study::recorded_maps(study_, maps); width > 0) {
      const u64 rows = std::min(study_.trajectories->schedule.rows(), divide_up(kValuesPerWrite, width));
      values += model_.trajectories.size() * width * rows;
    }
    for (const model::Histogram& histogram : model_.histograms) {
      const u64 bins = histogram.bins.count;
      if (histogram.has_series) values += bins * std::min(histogram.times.rows(), divide_up(kValuesPerWrite, bins));
    }
    return values * sizeof(double);
  }

  // The batch size that divides `count` systems into the fewest batches within the memory limits, as evenly as
  // possible.
  [[nodiscard]] u64 batch_size_for(u64 maps, u64 count, int split_over) const {
    const engine::Hardware& hardware = resources_.hardware;
    const engine::ScalarLayout layout(model_);
    const u64 words = layout.size + layout.bins + model_.parameters.size() + model_.streams.size();
    const u64 host_bytes = model_.stop && hardware.is_gpu ? kBatchBytesOnHostWithStop : kBatchBytesOnHost;
    const u64 shared = bytes_needed(model_, load(maps, 0, split_over));  // matrices that all systems have in common
    const u64 device_bytes = std::min(hardware.memory - std::min(hardware.memory, shared),
                                      hardware.is_gpu ? kBatchBytesOnGpu : kBatchBytesOnCpu);
    const u64 most = std::min({count, host_bytes / (words * model_.copies * sizeof(double)),
                               engine::kRecordBytes / (record_bytes(maps) + 1),
                               device_bytes / (bytes_needed(model_, load(maps, 1, split_over)) - shared + 1)});
    return divide_up(count, divide_up(count, std::max<u64>(most, 1)));
  }

  // Estimating the time of every kernel shape is slow, and a sweep may have a million values of N. So the estimate for
  // one N is reused for slightly smaller values that have the same leading bits.
  BatchEstimate& estimate_for(u64 maps, u64 count, bool split) {
    constexpr int kLeadingBits = 4;
    const int dropped = std::max(0, int(std::bit_width(maps)) - kLeadingBits);
    BatchEstimate& known = estimates_[{maps >> dropped << dropped, count, split}];
    if (known.maps < maps) known = {maps, batch_size_for(maps, count, split ? resources_.ranks : 0)};
    return known;
  }

  double seconds(const Work& w, u64 count, bool split) {
    if (count == 0) return 0;
    BatchEstimate& similar = estimate_for(w.maps, count, split);
    if (similar.seconds_per_step == 0) {
      const engine::Workload of_batch = load(similar.maps, similar.size, split ? resources_.ranks : 0);
      similar.seconds_per_step = seconds_per_step(model_, resources_.hardware, of_batch) +
                                 resources_.diagnostics_seconds(of_batch) / double(study_.last_t() + 1);
    }
    return double(divide_up(count, similar.size)) * w.steps * similar.seconds_per_step *
           (double(w.maps) / double(similar.maps));
  }

  // When every rank has the same number of whole systems, a few are left over, and the ranks that get none of those
  // would be idle. Returns their number if splitting them over all ranks saves enough time, and otherwise 0.
  u64 count_worth_splitting(const Work& w) {
    const u64 each = w.size() / ranks_;
    const u64 left = w.size() % ranks_;
    if (left == 0) return 0;
    // Splitting can save at most the time of one whole system.
    if (seconds(w, 1, false) < kSplitMustSave * whole_seconds_ / double(ranks_)) return 0;
    const double saved = seconds(w, w.size(), false) - seconds(w, each * ranks_, false);
    const double whole = std::max(seconds(w, each + 1, false), whole_seconds_ / double(ranks_));
    const double rest = std::max(seconds(w, each, false), (whole_seconds_ - saved) / double(ranks_));
    if (seconds(w, left, true) + rest > (1 - kSplitMustSave) * whole) return 0;
    whole_seconds_ -= saved;
    return left;
  }

  WorkItem take(Work& w, u64 count, bool split) {
    const u64 batch_size = estimate_for(w.maps, count, split).size;
    w.taken += count;
    return {.positions = w.all.positions.slice({w.taken - count, w.taken}),
            .t = w.all.t,
            .stored = w.all.stored,
            .split = split,
            .batch_size = batch_size,
            .load = load(w.maps, batch_size, split ? resources_.ranks : 0)};
  }

  const Study& study_;
  const Model& model_;
  const Resources& resources_;
  SystemOrder order_;
  u64 ranks_;
  std::map<std::tuple<u64, u64, bool>, BatchEstimate> estimates_;
  std::map<u64, u64> stored_systems_;  // by their N
  double whole_seconds_ = 0;           // the time that a single rank would need for all systems that are not split
};

}  // namespace

std::vector<RangeProgress> WorkItem::progress_table() const {
  std::vector<RangeProgress> table;
  for (const Range range : positions.ranges()) table.push_back({range, t, stored});
  return table;
}

WorkDivision divide_work(const Study& study, const Model& model, std::span<const RangeProgress> work,
                         const Resources& resources) {
  std::vector<RangeProgress> open;
  std::ranges::remove_copy_if(work, std::back_inserter(open), &RangeProgress::done);
  return Divider(study, model, resources).divide_work(std::move(open));
}

bool can_hold(const Model& model, const Resources& resources, u64 maps) {
  return memory_shortage(model, resources, maps, resources.ranks).empty();
}

std::vector<RangeProgress> unstarted(std::span<const Range> share) {
  std::vector<RangeProgress> progress_table;
  for (const Range positions : share) progress_table.push_back({positions});
  return progress_table;
}

}  // namespace gcmap::plan
