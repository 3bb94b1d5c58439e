#include "run/run_plan.hpp"

#include <map>
#include <set>

#include "base/error.hpp"
#include "base/log.hpp"
#include "run/batch_state.hpp"

namespace gcmap::run {
namespace {

constexpr size_t kMaxPlanLines = 12;
constexpr double kSavingWorthAWarning = 0.1;
constexpr double kSavingWorthLookahead = 1.0 / 3;
constexpr double kSecondsWorthLookahead = 5;

// One line of the printed plan. It sums up the work items of all ranks that have the same N and the same `split`.
struct PlanLine {
  u64 systems = 0;
  std::set<u64> ranks;
  plan::WorkItem largest;
};

// Such as "40 systems", or "2 chains of 20 systems".
std::string describe_count(const Study& study, u64 chains) {
  if (!study.continuation) return counted(chains, "system");
  return fmt::format("{} of {}", counted(chains, "chain"), counted(study.chain_length(), "system"));
}

std::string describe_line(const Study& study, const Model& model, const plan::Resources& resources, u64 maps,
                          const PlanLine& line) {
  const plan::WorkItem& item = line.largest;
  std::string text = fmt::format("{} of {}", describe_count(study, line.systems), counted(maps, "map"));
  if (item.split) {
    text += fmt::format(", split over {}", counted(resources.ranks, "rank"));
  } else if (resources.ranks > 1) {
    text += fmt::format(", whole on {}", counted(line.ranks.size(), "rank"));
  }
  if (item.batch_size < item.positions.size()) text += fmt::format(", in batches of {}", format_count(item.batch_size));
  return text + fmt::format("; {}; {} of memory{}",
                            resources.hardware.cost_model->describe_method(model, resources.hardware, item.load),
                            format_bytes(plan::bytes_needed(model, item.load)), resources.ranks > 1 ? " per rank" : "");
}

std::string describe_division(const Study& study, const Model& model, const plan::Resources& resources,
                              const plan::WorkDivision& division) {
  const plan::SystemOrder order(study);
  const auto for_each_item = [&](const auto& visit) {
    for (const plan::WorkItem& item : division.split) visit(item, 0);
    for (u64 rank = 0; rank < division.whole.size(); ++rank) {
      for (const plan::WorkItem& item : division.whole[rank]) visit(item, rank);
    }
  };
  using Key = std::pair<u64, bool>;
  const auto key_of = [&](const plan::WorkItem& item) { return Key{order.maps_at(item.positions[0]), item.split}; };
  std::vector<Key> keys;
  for_each_item([&](const plan::WorkItem& item, u64 /*rank*/) { keys.push_back(key_of(item)); });
  std::ranges::sort(keys, std::greater{});
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());

  std::map<Key, PlanLine, std::greater<>> lines;
  for_each_item([&](const plan::WorkItem& item, u64 rank) {
    if (keys.size() > kMaxPlanLines && key_of(item) <= keys[kMaxPlanLines]) return;
    PlanLine& line = lines[key_of(item)];
    line.systems += item.positions.size();
    if (line.ranks.empty() || item.batch_size > line.largest.batch_size) line.largest = item;
    line.ranks.insert(rank);
  });

  std::string text;
  for (const auto& [key, line] : lines)
    text += fmt::format("plan: {}\n", describe_line(study, model, resources, key.first, line));
  if (keys.size() > lines.size())
    text += fmt::format("plan: and {} more, with fewer maps\n", keys.size() - lines.size());
  return text;
}

// If there are many values of N, advice is based on a sample of them.
std::vector<plan::RangeProgress> sample_of(std::span<const Range> share) {
  constexpr u64 kSampleSize = 64;
  std::vector<plan::RangeProgress> sample;
  for (size_t k = 0; k < share.size(); k += divide_up(share.size(), kSampleSize)) sample.push_back({share[k]});
  return sample;
}

// Returns a warning if fewer ranks would be faster, and otherwise "". It tries the smaller powers of two on which the
// systems fit.
std::string advise_on_ranks(const Study& study, const Model& model, plan::Resources resources,
                            std::span<const Range> share, double seconds) {
  const std::vector<plan::RangeProgress> sample = sample_of(share);
  const double scale = seconds / plan::divide_work(study, model, sample, resources).seconds;

  const int ranks = resources.ranks;
  std::pair<double, int> best{seconds, ranks};
  for (resources.ranks = int(std::bit_floor(u32(ranks - 1))); resources.ranks > 0; resources.ranks /= 2) {
    if (!plan::can_hold(model, resources, study.maps)) break;
    best = std::min(best, {scale * plan::divide_work(study, model, sample, resources).seconds, resources.ranks});
  }
  if (best.first > (1 - kSavingWorthAWarning) * seconds) return "";
  return fmt::format(
      "\nwarning: {} would be slower than {}, which would take about {}: communication takes longer than a rank's "
      "share of a step",
      counted(ranks, "rank"), best.second, format_duration(best.first));
}

// Returns a hint if lookahead would save much of the time, and otherwise "".
std::string advise_on_lookahead(const diagnostics::PreparedStudy& prepared, const plan::Resources& resources,
                                std::span<const Range> share, double seconds) {
  if (seconds < kSecondsWorthLookahead) return "";
  const std::vector<Model> models = prepared.models_with_lookahead();
  if (models.empty()) return "";
  const std::vector<plan::RangeProgress> sample = sample_of(share);
  const auto seconds_of = [&](const Model& model) {
    try {
      return plan::divide_work(prepared.study, model, sample, resources).seconds;
    } catch (const InputError&) {
      return ieee::infinity();  // With its moments, the system does not fit in memory, or in a forced kernel.
    }
  };
  std::pair best{ieee::infinity(), 1U};
  for (const Model& model : models) best = std::min(best, {seconds_of(model), model.lookahead});
  const double ratio = best.first / seconds_of(prepared.model);
  if (!(ratio < 1 - kSavingWorthLookahead)) return "";
  return fmt::format(
      "\nhint: with run.lookahead = {} it would take about {}. The fields are then predicted between their sums, which "
      "loses a few digits; the dataset lookahead_error estimates how many",
      best.second, format_duration(ratio * seconds));
}

u64 largest_checkpoint(const diagnostics::PreparedStudy& prepared, const plan::WorkDivision& division,
                       std::span<const Range> share) {
  const io::CheckpointSchema schema = checkpoint_schema(prepared);
  if (prepared.study.checkpoint.keep) return schema.bytes(share);
  u64 waiting = 0;  // the states that must be copied from the last checkpoint
  const auto largest_batch = [&](const std::vector<plan::WorkItem>& items) {
    u64 most = 0;
    for (const plan::WorkItem& item : items) {
      if (item.stored && &item != &items.front()) waiting += schema.bytes(item.positions.ranges());
      most = std::max(most, schema.bytes(item.positions.slice({0, item.batch_size}).ranges()));
    }
    return most;
  };
  u64 whole = 0;
  for (const std::vector<plan::WorkItem>& items : division.whole) whole += largest_batch(items);
  const u64 running = std::max(whole, largest_batch(division.split));
  return running + waiting;
}

}  // namespace

plan::Resources resources_for(const diagnostics::PreparedStudy& prepared, const RunOptions& options,
                              const engine::Hardware& hardware, int ranks) {
  const auto diagnostics_bytes = [&](u64 maps) { return prepared.diagnostics.host_bytes(prepared.model, maps); };
  return {.hardware = hardware,
          .ranks = ranks,
          .always_split = options.always_split,
          .host_memory = options.host_memory,
          .diagnostics_bytes = diagnostics_bytes,
          .diagnostics_seconds = [&prepared, hardware](const engine::Workload& load) {
            return prepared.diagnostics.seconds(prepared.model, hardware, load);
          }};
}

RunPlan::RunPlan(const diagnostics::PreparedStudy& prepared, const io::ResultLayout& layout,
                 std::span<const plan::RangeProgress> progress_table, plan::Resources given)
    : resources(std::move(given)),
      division(plan::divide_work(prepared.study, prepared.model, progress_table, resources)),
      checkpoint_bytes(largest_checkpoint(prepared, division, layout.share())),
      is_from_start(std::ranges::none_of(progress_table,
                                         [](const plan::RangeProgress& each) { return each.stored || each.done; })) {}

std::string describe_plan(const diagnostics::PreparedStudy& prepared, const io::ResultLayout& layout,
                          const RunPlan& run_plan) {
  const Study& study = prepared.study;
  const Model& model = prepared.model;
  const auto& [resources, division, checkpoint_bytes, is_from_start] = run_plan;
  const std::string part = layout.parts() == 1 ? ""
                                               : fmt::format("part {} of {}: {} of {}\n", layout.part(), layout.parts(),
                                                             format_count(total_size(layout.share())),
                                                             describe_count(study, study::chain_count(study)));
  std::string advice;
  if (is_from_start && !division.split.empty())
    advice += advise_on_ranks(study, model, resources, layout.share(), division.seconds);
  if (is_from_start) advice += advise_on_lookahead(prepared, resources, layout.share(), division.seconds);
  return fmt::format("{}{}output: {}, and {} for a checkpoint\nestimate: {}{}{} in {}about {}{}", part,
                     describe_division(study, model, resources, division), format_bytes(layout.bytes()),
                     format_bytes(checkpoint_bytes), is_from_start ? "" : "the rest of ",
                     study.stops.empty() ? "" : "up to ", counted(study.chain_steps(), "step"),
                     study.stops.empty() ? "" : "at most ", format_duration(division.seconds), advice);
}

void warn_of_precision(const Study& study) {
  if (!study.single_precision) return;
  warn(
      "in single precision, maps that round to the same value never separate again, which creates false clusters and "
      "distorts the variance of the fields. {}Check your results in double precision",
      study.flow ? "A step also loses the digits of rate*dt that are below 1e-7 of its variable, so a smaller dt can "
                   "be worse. "
                 : "");
}

}  // namespace gcmap::run
