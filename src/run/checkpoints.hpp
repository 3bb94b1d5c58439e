// A run's checkpoints: the last one, from which systems resume, and the next.
#pragma once

#include "io/checkpoint.hpp"
#include "io/result.hpp"
#include "run/wave.hpp"

namespace gcmap {

// The first key whose change bars a run from going on, or "".
std::string barring_key(std::string_view input, std::string_view earlier_input);

class Checkpoints {
 public:
  // Only rank 0 has the `lock`.
  Checkpoints(const Inventory& inventory, const std::filesystem::path& result, std::vector<Range> share,
              std::string input_hashes, World world, ResultLock* lock);

  // Where every system of the share stands, by the newest checkpoint that is sound. Damaged ones are renamed. If one
  // cannot be read, this throws and changes nothing. Collective.
  std::vector<Standing> recover(const ResultLayout& layout);

  // With `keep`, systems leave their last state in the next checkpoint as they finish: this opens it. Collective.
  void prepare();
  // These two do not communicate. `keep` is for the waves that finish between `prepare` and `write`.
  void restore(Wave& wave) const;
  void keep(Wave& wave, std::span<const u64> counts);

  // Collective. Over all ranks, the wave in flight and the two lists name each system once: those that have
  // `finished` since the last checkpoint, and those that are `untouched`.
  void write(Wave* in_flight, std::vector<Standing> finished, const std::vector<Standing>& untouched);

  // A guess that errs on the long side, until one has been timed.
  [[nodiscard]] double seconds_for(u64 bytes) const;
  [[nodiscard]] const CheckpointPaths& paths() const { return paths_; }

 private:
  // Returns what is wrong with the checkpoint, or "" after it has filled the ledger. Collective.
  std::string try_to_open(const std::filesystem::path& path, const std::optional<ResultFile>& result,
                          std::vector<Standing>& ledger);
  std::vector<Standing> open(const std::filesystem::path& path, const std::optional<ResultFile>& result);
  void refuse_if_under_another_name(const std::optional<ResultFile>& result);

  const Inventory& inventory_;
  CheckpointPaths paths_;
  std::vector<Range> share_;
  std::string input_hashes_;
  World world_;
  ResultLock* lock_;
  std::unique_ptr<Checkpoint> last_;
  std::unique_ptr<CheckpointWriter> next_;
  u64 timed_bytes_;
  double timed_seconds_;
};

}  // namespace gcmap
