#include "run/checkpoints.hpp"

#include <array>

#include "base/error.hpp"
#include "base/log.hpp"
#include "comm/gather.hpp"
#include "plan/work_division.hpp"
#include "run/batch_state.hpp"
#include "run/clock.hpp"

namespace gcmap::run {
namespace {

namespace fs = std::filesystem;

constexpr u64 kSlowBytesPerSecond = 100UL << 20;
constexpr double kMinSeconds = 0.1;

// Resuming from a checkpoint that is ahead of the result file would leave a gap in the records.
void check_against(const io::ResultFile& result, const plan::RangeProgress& progress) {
  if (!progress.stored && !progress.done) return;
  const Study& study = result.layout().study();
  const u64 chain_t = progress.done ? study.chain_steps() : progress.t;
  const u64 chain_index = study.chain_index_at(chain_t);
  const auto needed = i64(chain_t - chain_index * study.last_t());
  io::for_each_piece({progress.positions}, [&](const io::Box& piece) {
    if (std::ranges::min(result.read<i64>(io::names::kCommittedT, piece, chain_index)) < needed) {
      throw FormatError("it holds a later step than the result file, so they are from different runs");
    }
  });
}

bool covers(const std::vector<plan::RangeProgress>& progress_table, const std::vector<Range>& share,
            const plan::SystemOrder& order) {
  std::vector<Range> positions(progress_table.size());
  std::ranges::transform(progress_table, positions.begin(), &plan::RangeProgress::positions);
  return plan::coalesce(plan::unstarted(positions), order) == plan::unstarted(share);
}

}  // namespace

std::string incompatible_key(std::string_view input, std::string_view earlier_input) {
  for (const std::string& key : study::differing_keys(input, earlier_input)) {
    if (key != "run.steps" && !key.starts_with("checkpoint")) return key;
  }
  return "";
}

Checkpoints::Checkpoints(const io::CheckpointSchema& schema, const fs::path& result, std::vector<Range> share,
                         std::string input_hashes, comm::World world, io::ResultLock* lock)
    : schema_(schema),
      paths_(result),
      share_(std::move(share)),
      input_hashes_(std::move(input_hashes)),
      world_(std::move(world)),
      lock_(lock),
      timed_bytes_(u64(kSlowBytesPerSecond * kMinSeconds)),
      timed_seconds_(kMinSeconds) {}

std::vector<plan::RangeProgress> Checkpoints::open(const fs::path& path, const std::optional<io::ResultFile>& result) {
  last_ = std::make_unique<io::Checkpoint>(path, schema_);
  const u64 last_t = schema_.study.last_t();
  std::vector<plan::RangeProgress> progress_table = last_->progress_table();
  if (!study::seed_in(last_->input())) throw FormatError("its copy of the study cannot be read");
  if (!incompatible_key(schema_.study.text, last_->input()).empty() || last_->input_hashes() != input_hashes_ ||
      last_->last_t() > last_t || (schema_.study.continuation && last_->last_t() != last_t) ||
      !covers(progress_table, share_, schema_.order)) {
    throw FormatError("it belongs to another study");
  }
  const bool is_lengthened = last_->last_t() < last_t;
  for (plan::RangeProgress& progress : progress_table) {
    progress.done &= !is_lengthened;
    if (!progress.stored) progress.t = 0;
    if (result) check_against(*result, progress);
  }
  last_->verify({world_.rank(), world_.size()});
  return progress_table;
}

std::string Checkpoints::try_to_open(const fs::path& path, const std::optional<io::ResultFile>& result,
                                     std::vector<plan::RangeProgress>& progress_table) {
  std::string damage;
  world_.collective_try([&] {
    try {
      progress_table = open(path, result);
    } catch (const FormatError& error) {
      damage = error.what();
    }
  });
  return std::ranges::max(world_.gather(damage));  // each rank has checked a part; any non-empty message will do
}

// A result that was renamed without its checkpoints would otherwise start again from t = 0.
void Checkpoints::refuse_if_under_another_name(const std::optional<io::ResultFile>& result) {
  const fs::path folder = paths_.latest.parent_path();
  std::error_code unlisted;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, unlisted)) {
    const fs::path path = folder / entry.path().filename();
    if (path.extension() != paths_.latest.extension() || fs::exists(folder / path.stem())) continue;
    try {
      open(path, result);
    } catch (const std::runtime_error& error) {
      // The checkpoint belongs to another run. But after an I/O error that cannot be known, so the error is passed on.
      const auto* failure = dynamic_cast<const SystemError*>(&error);
      if (failure != nullptr && !failure->is_bad_path()) throw;
      last_.reset();
      continue;
    }
    throw InputError(
        fmt::format("there is no {0}, but {1} matches this result, which seems to have been renamed\n"
                    "  Rename {1} to {0} to continue from it, or give --overwrite in place of --resume to start again.",
                    paths_.latest.string(), path.string()));
  }
}

std::vector<plan::RangeProgress> Checkpoints::recover(const io::ResultLayout& layout) {
  // Rank 0 reads the result without MPI-IO, which may return zeros and no error when a read fails.
  std::optional<io::ResultFile> result;
  std::array<u64, 2> is_there{};
  const std::array paths{paths_.latest, paths_.previous};
  world_.on_first_rank([&] {
    result.emplace(io::h5::File::read(lock_->find_result()), layout);
    is_there = {fs::exists(paths[0]), fs::exists(paths[1])};
    if (is_there[0] + is_there[1] == 0) refuse_if_under_another_name(result);
  });
  world_.max(is_there);

  std::vector<plan::RangeProgress> progress_table;
  std::vector<std::pair<fs::path, std::string>> damaged;
  for (size_t k = 0; k < paths.size() && !last_; ++k) {
    if (is_there[k] == 0) continue;
    if (const std::string damage = try_to_open(paths[k], result, progress_table); !damage.empty()) {
      damaged.emplace_back(paths[k], damage);
      last_.reset();
    }
  }
  // A damaged checkpoint is renamed. Otherwise it would replace the intact previous one when the next is published.
  world_.on_first_rank([&] {
    lock_->check_name();
    for (const auto& [path, damage] : damaged) {
      warn("the checkpoint {} is damaged: {}. It is kept as {}", path.string(), damage,
           io::rename_with_suffix(path, ".damaged").string());
    }
  });
  if (!damaged.empty() && last_) warn("falling back to the previous checkpoint, {}", paths_.previous.string());
  if (!damaged.empty() && !last_) warn("there is no earlier checkpoint to fall back to: starting again from t = 0");
  return last_ ? progress_table : plan::unstarted(share_);
}

void Checkpoints::prepare() {
  if (schema_.study.checkpoint.keep)
    next_ = std::make_unique<io::CheckpointWriter>(paths_, schema_, share_, world_, lock_);
}

void Checkpoints::restore(engine::ActiveBatch& active, const plan::PositionList& positions) const {
  run::restore(active, positions, *last_);
}

void Checkpoints::keep(engine::ActiveBatch& active, const plan::PositionList& positions, std::span<const u64> counts) {
  store(active, positions, counts, *next_);
}

void Checkpoints::write(engine::ActiveBatch* running, const plan::PositionList& running_positions,
                        std::vector<plan::RangeProgress> finished, const std::vector<plan::RangeProgress>& untouched) {
  const Stopwatch watch;
  const std::vector<u64> counts = running ? running->read_counts() : std::vector<u64>{};
  if (running && running->is_first_rank()) {
    for (const Range positions : running_positions.ranges()) finished.push_back({positions, running->chain_t(), true});
  }
  const std::vector<plan::RangeProgress> unchanged = plan::coalesce(comm::gather_all(world_, untouched), schema_.order);
  std::vector<plan::RangeProgress> progress_table = comm::gather_all(world_, finished);
  progress_table.insert(progress_table.end(), unchanged.begin(), unchanged.end());
  progress_table = plan::coalesce(std::move(progress_table), schema_.order);

  std::vector<Range> stored;
  for (const plan::RangeProgress& progress : progress_table) {
    if (progress.stored) stored.push_back(progress.positions);
  }
  if (!next_) next_ = std::make_unique<io::CheckpointWriter>(paths_, schema_, stored, world_, lock_);
  world_.collective_try([&] {
    if (running) store(*running, running_positions, counts, *next_);
    comm::RoundRobin round_robin(world_.rank(), world_.size());
    for (const plan::RangeProgress& progress : unchanged) {
      if (progress.stored) next_->copy_from(*last_, progress.positions, round_robin);
    }
  });
  next_->publish(progress_table, input_hashes_);
  next_.reset();
  world_.collective_try([&] { last_ = std::make_unique<io::Checkpoint>(paths_.latest, schema_); });
  timed_bytes_ = std::max<u64>(1, schema_.bytes(stored));
  timed_seconds_ = watch.seconds();
}

double Checkpoints::seconds_for(u64 bytes) const {
  const double more_bytes = double(bytes - std::min(bytes, timed_bytes_));
  return timed_seconds_ + more_bytes * std::min(timed_seconds_ / double(timed_bytes_), 1.0 / kSlowBytesPerSecond);
}

}  // namespace gcmap::run
