// The N values that one `{ file, dataset }` names: where they lie in a file that any program may have written.
#pragma once

#include "io/packing.hpp"
#include "study/study.hpp"

namespace gcmap::io {

// Throws InputError for what the file holds, and SystemError if it cannot be read.
class InputDataset {
 public:
  InputDataset(const study::FileInput& source, u64 maps);

  // Unpacked. NaN and missing values are refused.
  [[nodiscard]] std::vector<double> read(Range maps) const;

  [[nodiscard]] const std::string& label() const { return label_; }  // "'x' in /data/start.h5"
  // What the user should know about how the file was understood.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  // The study that made the file, if that is a result of gcmap or was saved from one with its attributes.
  [[nodiscard]] std::optional<std::string> earlier_study() const;

 private:
  void choose_record(u64 maps);
  void check_result(const std::vector<std::string>& dimensions);

  std::string path_;
  std::string label_;
  h5::File file_;
  h5::Dataset dataset_;
  Packing packing_;
  bool is_from_result_;
  Box record_;
  size_t axis_ = 0;  // along which the maps lie
  std::vector<std::string> notes_;
};

}  // namespace gcmap::io
