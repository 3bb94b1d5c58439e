// The layout of a result file: its dimensions and datasets, and the indices of each system in them.
#pragma once

#include <string>
#include <vector>

#include "io/result_dataset.hpp"
#include "model/model.hpp"
#include "plan/system_order.hpp"

namespace gcmap::io {

constexpr i64 kResultFormat = 1;

class ResultLayout {
 public:
  // The study must outlive this object.
  ResultLayout(const Study& study, const Model& model, std::span<const ResultDataset> of_diagnostics, u64 part,
               u64 parts);
  ResultLayout(const ResultLayout&) = delete;
  ResultLayout& operator=(const ResultLayout&) = delete;

  [[nodiscard]] const Study& study() const { return study_; }
  [[nodiscard]] const plan::SystemOrder& order() const { return order_; }
  [[nodiscard]] u64 part() const { return part_; }
  [[nodiscard]] u64 parts() const { return parts_; }
  [[nodiscard]] const std::vector<Range>& share() const { return share_; }
  [[nodiscard]] const std::vector<ResultDataset>& datasets() const { return datasets_; }
  [[nodiscard]] const ResultDataset& dataset(const std::string& name) const;
  [[nodiscard]] std::vector<Dimension> dimensions() const;
  [[nodiscard]] std::vector<Dimension> dimensions_of(const ResultDataset& dataset) const;
  [[nodiscard]] u64 bytes() const;

  // Converts `box` to boxes in the dimensions of the dataset, in the same order. `box` consists of a range of positions
  // within one group, followed by a range for each of the dataset's own dimensions.
  [[nodiscard]] std::vector<Box> locate(const Box& box, u64 chain_index) const;
  // The dimension along which the chains go. The file of a part has none.
  [[nodiscard]] std::optional<size_t> chain_dimension() const;

 private:
  void add_system_dimensions();
  void add_records(const Model& model);
  void add(ResultDataset dataset);

  const Study& study_;
  plan::SystemOrder order_;
  u64 part_;
  u64 parts_;
  std::vector<Range> share_;
  // The file of a part has a row for the first system of each chain, then for the second, and so on.
  std::vector<u64> first_rows_;  // of each range of `share_`
  u64 chains_ = 0;
  std::vector<Dimension> systems_;
  std::vector<ResultDataset> datasets_;
};

// The indices of the quenched arrays that [trajectories] lists. They are written once, without a time axis.
std::vector<u32> recorded_constants(const Study& study, const Model& model);

}  // namespace gcmap::io
