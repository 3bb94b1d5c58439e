#include "model/model.hpp"

#include <algorithm>
#include <stdexcept>

namespace gcmap::model {

u32 Model::array_index(std::string_view name, Array::Role role) const {
  for (u32 a = 0; a < arrays.size(); ++a) {
    if (arrays[a].name == name && arrays[a].role == role) return a;
  }
  throw std::out_of_range("the model has no array called " + std::string(name));
}

std::vector<u32> Model::lasting_arrays() const {
  std::vector<u32> lasting;
  for (u32 a = 0; a < arrays.size(); ++a) {
    if (!arrays[a].is_temporary()) lasting.push_back(a);
  }
  return lasting;
}

std::span<const u32> Model::reductions_by_population(const Pass& pass) const {
  const std::vector<u32>& all = pass.reductions;
  return {all.begin(), std::ranges::find_if(all, [&](u32 r) { return !reductions[r].by_population; })};
}

u64 Model::most_reductions_by_population() const {
  u64 most = 0;
  for (const Pass& pass : passes) most = std::max<u64>(most, reductions_by_population(pass).size());
  return most;
}

std::span<const u32> Model::reductions_at_every_step() const {
  const std::vector<u32>& all = passes[kUpdatePass].reductions;
  return {all.begin(), std::ranges::find_if(all, [&](u32 r) { return reductions[r].is_periodic; })};
}

}  // namespace gcmap::model
