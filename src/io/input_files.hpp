// The `{ file, dataset }` inputs of a study. They stay open for the whole run, and what is read from them is checked
// against the hashes taken at its start, so that every system gets the same values.
#pragma once

#include <deque>

#include "io/input_dataset.hpp"
#include "model/model.hpp"

namespace gcmap::io {

class InputFiles {
 public:
  // Throws InputError unless every one can be opened and holds N values. The study outlives this.
  explicit InputFiles(const Study& study);

  // Throws InputError if one of them lies in `output`, which the command would replace.
  static void refuse_as_output(const Study& study, const std::filesystem::path& output);

  // Warns of files that may be understood otherwise than the user meant, and of starts from an earlier result that
  // do not continue its run.
  void warn_of_pitfalls(const Model& model) const;

  // Reads them whole on rank 0, and throws InputError for a NaN or a missing value. Returns a line
  // "initial.x 0123456789abcdef" for each. Collective.
  std::string hash(const comm::World& world);

  // After `hash`. Throws MachineError if the values are no longer those.
  [[nodiscard]] std::vector<double> read(const study::FileInput& wanted, Range maps) const;

 private:
  struct Input {
    Input(std::string of_key, const study::Entry& of_entry, u64 maps);

    std::string key;  // "initial.x"
    const study::Entry& entry;
    InputDataset dataset;
    std::vector<u64> hashes;  // of the first 0, 1, 2, ... blocks of values
  };

  [[nodiscard]] Range block(u64 index) const;

  const Study& study_;
  std::deque<Input> inputs_;
};

}  // namespace gcmap::io
