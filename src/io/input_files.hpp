// The `{ file, dataset }` inputs of a study. They stay open for the whole run. Every read is checked against hashes
// computed at the start of the run, so that all systems get the same values.
#pragma once

#include <deque>

#include "io/input_dataset.hpp"
#include "model/model.hpp"

namespace gcmap::io {

// The study::ValueReader. Throws InputError.
std::vector<double> read_values(const study::Entry& entry, std::optional<u64> matrix_size);

class InputFiles {
 public:
  // Throws InputError unless every input can be opened and holds N values. `study` must outlive this object.
  explicit InputFiles(const Study& study);

  // Throws InputError if one of the inputs is in the file `output`, which the command would overwrite.
  static void refuse_as_output(const Study& study, const std::filesystem::path& output);

  // Warns about files that may be interpreted differently from what the user meant, and about initial values from an
  // earlier result where the new run is not a continuation of the old one.
  void warn_of_pitfalls(const Model& model) const;

  // Reads and hashes all inputs on rank 0, and throws InputError for a NaN or a missing value. Returns a line such as
  // "initial.x 0123456789abcdef" for each input. Collective.
  std::string hash(const comm::World& world);

  // Call `hash` first. Throws MachineError if the values have changed since then.
  // InputDataset::read explains the indices.
  [[nodiscard]] std::vector<double> read(const study::FileInput& wanted, Range indices) const;

 private:
  struct Input {
    Input(std::string of_key, const study::Entry& of_entry, const Study& study);

    std::string key;  // "initial.x"
    const study::Entry& entry;
    InputDataset dataset;
    std::vector<u64> hashes;  // element k is the hash of the first k blocks of values

    [[nodiscard]] Range block(u64 index) const;
  };

  const Study& study_;
  std::deque<Input> inputs_;
};

}  // namespace gcmap::io
