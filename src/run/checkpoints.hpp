// A run's checkpoints: the last one, from which systems resume, and the next.
#pragma once

#include "engine/active_batch.hpp"
#include "io/checkpoint.hpp"
#include "io/result.hpp"

namespace gcmap::run {

// The first key whose change bars a run from going on, or "".
std::string incompatible_key(std::string_view input, std::string_view earlier_input);

class Checkpoints {
 public:
  // Only rank 0 has the `lock`.
  Checkpoints(const io::CheckpointSchema& schema, const std::filesystem::path& result, std::vector<Range> share,
              std::string input_hashes, comm::World world, io::ResultLock* lock);

  // Where every system of the share stands, by the newest checkpoint that is sound. Damaged ones are renamed. If one
  // cannot be read, this throws and changes nothing. Collective.
  std::vector<plan::RangeProgress> recover(const io::ResultLayout& layout);

  // With `keep`, systems leave their last state in the next checkpoint as they finish: this opens it. Collective.
  void prepare();
  // These two do not communicate. `keep` is for the waves that finish between `prepare` and `write`.
  void restore(engine::ActiveBatch& active) const;
  void keep(engine::ActiveBatch& active, std::span<const u64> counts);

  // Collective. Over all ranks, the wave in flight and the two lists name each system once: those that have
  // `finished` since the last checkpoint, and those that are `untouched`.
  void write(engine::ActiveBatch* running, std::vector<plan::RangeProgress> finished,
             const std::vector<plan::RangeProgress>& untouched);

  // A guess that errs on the long side, until one has been timed.
  [[nodiscard]] double seconds_for(u64 bytes) const;
  [[nodiscard]] const io::CheckpointPaths& paths() const { return paths_; }

 private:
  // Returns what is wrong with the checkpoint, or "" after it has filled the ledger. Collective.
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
