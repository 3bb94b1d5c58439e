// Finds and reads the N values that one `{ file, dataset }` entry refers to. Any program may have written the file.
#pragma once

#include "io/packing.hpp"
#include "study/study.hpp"

namespace gcmap::io {

// Throws InputError if the contents of the file are unsuitable, and SystemError if the file cannot be read.
class InputDataset {
 public:
  InputDataset(const study::FileInput& source, u64 maps);

  // Returns the values with netCDF's scale and offset applied. Throws InputError for a NaN or a missing value.
  [[nodiscard]] std::vector<double> read(Range maps) const;

  [[nodiscard]] const std::string& label() const { return label_; }  // "'x' in /data/start.h5"
  // Warnings for the user about how the file was interpreted.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  // The text of the study that produced the file, if it is a gcmap result or a copy of one that kept its attributes.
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
  size_t axis_ = 0;  // the dimension that indexes the maps
  std::vector<std::string> notes_;
};

}  // namespace gcmap::io
