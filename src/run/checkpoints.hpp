// Manages a run's checkpoints: the last one, from which systems resume, and the next one, which is being written.
#pragma once

#include "engine/active_batch.hpp"
#include "io/checkpoint.hpp"
#include "io/result.hpp"

namespace gcmap::run {

// The first key that differs between two resolved studies and must not change on --resume, or "" if there is none.
std::string incompatible_key(std::string_view input, std::string_view earlier_input);

class Checkpoints {
 public:
  // `lock` is null except on rank 0.
  Checkpoints(const io::CheckpointSchema& schema, const std::filesystem::path& result, std::vector<Range> share,
              std::string input_hashes, comm::World world, io::ResultLock* lock);

  // Returns the progress of this run's systems, from the newest intact checkpoint. Damaged checkpoints are renamed. If
  // an I/O error prevents reading one, this throws and changes nothing. Collective.
  std::vector<plan::RangeProgress> recover(const io::ResultLayout& layout);

  // With checkpoint.keep, systems write their final state to the next checkpoint as they finish, so this opens it in
  // advance. Otherwise it does nothing. Collective.
  void prepare();
  // These two do not communicate. `keep` stores the state of a batch that finishes between `prepare` and `write`.
  void restore(engine::ActiveBatch& active, const plan::PositionList& positions) const;
  void keep(engine::ActiveBatch& active, const plan::PositionList& positions, std::span<const u64> counts);

  // Writes and publishes a checkpoint. Over all ranks, each system must appear exactly once: in the `running` batch,
  // among those that have `finished` since the last checkpoint, or among those that are `untouched` since then.
  // Collective.
  void write(engine::ActiveBatch* running, const plan::PositionList& running_positions,
             std::vector<plan::RangeProgress> finished, const std::vector<plan::RangeProgress>& untouched);

  // Estimates the time for writing a checkpoint of this size. Until one has been timed, it assumes a slow disk.
  [[nodiscard]] double seconds_for(u64 bytes) const;
  [[nodiscard]] const io::CheckpointPaths& paths() const { return paths_; }

 private:
  // Returns what is wrong with the checkpoint. If it is intact, fills `progress_table` and returns "". Collective.
  std::string try_to_open(const std::filesystem::path& path, const std::optional<io::ResultFile>& result,
                          std::vector<plan::RangeProgress>& progress_table);
  std::vector<plan::RangeProgress> open(const std::filesystem::path& path, const std::optional<io::ResultFile>& result);
  void refuse_if_under_another_name(const std::optional<io::ResultFile>& result);

  const io::CheckpointSchema& schema_;
  io::CheckpointPaths paths_;
  std::vector<Range> share_;
  std::string input_hashes_;
  comm::World world_;
  io::ResultLock* lock_;
  std::unique_ptr<io::Checkpoint> last_;
  std::unique_ptr<io::CheckpointWriter> next_;
  u64 timed_bytes_;
  double timed_seconds_;
};

}  // namespace gcmap::run
