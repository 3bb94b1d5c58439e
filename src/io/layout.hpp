// What a result file holds: its dimensions and datasets, and where in them each system lies.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/hdf5.hpp"
#include "model/model.hpp"
#include "plan/system_order.hpp"

namespace gcmap::io {

constexpr i64 kResultFormat = 1;

struct Dimension {
  std::string name;
  u64 size = 0;
  h5::Type type = h5::Type::integer;
  std::function<double(u64)> value = [](u64 index) { return double(index); };
};

// A dataset with the dimensions of the systems, and then its own.
struct Variable {
  std::string name;
  std::vector<Dimension> own;
  h5::Type type = h5::Type::real;
  std::string description;
  std::optional<Schedule> schedule;  // of its first own dimension, if that is time
  bool blanked = true;               // filled with NaN or -1 before the file appears

  // All that it holds of the systems at `positions`.
  [[nodiscard]] Box box(Range positions) const;
};

class ResultLayout {
 public:
  // The study outlives this. Throws InputError if two datasets have the same name.
  ResultLayout(const Study& study, const Model& model, u64 part, u64 parts);
  ResultLayout(const ResultLayout&) = delete;
  ResultLayout& operator=(const ResultLayout&) = delete;

  [[nodiscard]] const Study& study() const { return study_; }
  [[nodiscard]] const plan::SystemOrder& order() const { return order_; }
  [[nodiscard]] u64 part() const { return part_; }
  [[nodiscard]] u64 parts() const { return parts_; }
  [[nodiscard]] const std::vector<Range>& share() const { return share_; }
  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }
  [[nodiscard]] const Variable& variable(const std::string& name) const;
  [[nodiscard]] std::vector<Dimension> dimensions() const;
  [[nodiscard]] std::vector<Dimension> dimensions_of(const Variable& variable) const;
  [[nodiscard]] u64 bytes() const;

  // The boxes of a dataset that hold `box`, in order: positions of one group, then the variable's own ranges.
  [[nodiscard]] std::vector<Box> locate(const Box& box) const;

 private:
  void add_system_dimensions();
  void add_series(const Model& model);
  void add_maps(const Model& model);
  void add_analyses(const Model& model);

  const Study& study_;
  plan::SystemOrder order_;
  u64 part_;
  u64 parts_;
  std::vector<Range> share_;
  std::vector<u64> first_rows_;  // of each range of the share, in a part
  std::vector<Dimension> systems_;
  std::vector<Variable> variables_;
};

// The arrays that [trajectories] names and that never change.
std::vector<u32> recorded_constants(const Study& study, const Model& model);

}  // namespace gcmap::io
