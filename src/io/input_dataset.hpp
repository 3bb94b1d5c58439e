// Finds and reads the values that one `{ file, dataset }` entry refers to. Any program may have written the file.
#pragma once

#include "io/packing.hpp"
#include "study/study.hpp"

namespace gcmap::io {

// Throws InputError if the contents of the file are unsuitable, and SystemError if the file cannot be read.
class InputDataset {
 public:
  // A value for each of `maps` maps, and with FileInput::has_replicas that for each replica.
  InputDataset(const study::FileInput& source, u64 maps, u64 replicas);
  // A list of any length up to the limit for [points].
  explicit InputDataset(const study::FileInput& source);
  // A matrix with a row and a column for each population.
  InputDataset(const study::FileInput& source, u64 populations);

  [[nodiscard]] u64 size() const { return rows_ * row_size_; }

  // Returns the values with netCDF's scale and offset applied. Throws InputError for a NaN or a missing value.
  // The indices count through the maps of one replica after the other, or through one row of a matrix after the other.
  [[nodiscard]] std::vector<double> read(Range indices) const;

  [[nodiscard]] const std::string& label() const { return label_; }  // "'x' in /data/start.h5"
  [[nodiscard]] std::string describe_index(u64 index) const;         // "map 3", "row 1, column 2"
  // Warnings for the user about how the file was interpreted.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  // The text of the study that produced the file, if it is a gcmap result or a copy of one that kept its attributes.
  [[nodiscard]] std::optional<std::string> earlier_study() const;

 private:
  InputDataset(const study::FileInput& source, std::string_view item);
  void check_readable();
  void choose_record(u64 maps);
  void choose_replicas(u64 maps, u64 replicas);
  void check_complete();
  void check_result(const std::vector<std::string>& dimensions);

  std::string path_;
  std::string label_;
  h5::File file_;
  h5::Dataset dataset_;
  Packing packing_;
  bool is_from_result_;
  std::string_view item_;  // what a value belongs to: "map", "point" or "column"
  bool has_replicas_;
  bool is_matrix_ = false;
  u64 rows_ = 1;
  u64 row_size_ = 0;
  Box record_;
  size_t axis_ = 0;  // the dimension that indexes the maps
  std::vector<std::string> notes_;
};

}  // namespace gcmap::io
