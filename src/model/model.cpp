#include "model/model.hpp"

#include <stdexcept>

namespace gcmap::model {

u32 Model::array_index(std::string_view name, Array::Role role) const {
  for (u32 a = 0; a < arrays.size(); ++a) {
    if (arrays[a].name == name && arrays[a].role == role) return a;
  }
  throw std::out_of_range("the model has no array called " + std::string(name));
}

}  // namespace gcmap::model
