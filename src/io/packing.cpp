#include "io/packing.hpp"

#include <cmath>

namespace gcmap::io {
namespace {

// The value that the netCDF library leaves in unwritten elements of a variable without a _FillValue. There is none for
// single bytes, nor for integers in files that are not netCDF, where every integer is a valid value.
std::optional<double> default_fill(const h5::Element& element, bool is_netcdf) {
  if (element.kind == h5::Element::Kind::real) return 0x1.ep122;
  if (!is_netcdf || element.bytes == 1) return std::nullopt;
  const double span = std::ldexp(1.0, 8 * int(element.bytes));
  return element.is_unsigned ? span - 1 : 1 - span / 2;
}

std::optional<double> first_of(const h5::Numbers& numbers) {
  return numbers.values.empty() ? std::nullopt : std::optional(numbers.values.front());
}

}  // namespace

Packing::Packing(const h5::Dataset& dataset, bool is_netcdf) {
  const h5::Element element = dataset.element();
  if (element.kind == h5::Element::Kind::integer && dataset.text("_Unsigned") == "true") {
    wrap_ = std::ldexp(1.0, 8 * int(element.bytes));
  }
  // An attribute may be a double while the data are floats, so it is converted to the data's type before comparing.
  const auto as_stored = [&](double value) { return element.is_float() ? float(value) : as_unsigned(value); };

  for (const char* name : {"_FillValue", "missing_value"}) {
    for (const double value : dataset.numbers(name).values) missing_.emplace_back(name, as_stored(value));
  }
  if (const auto fill = default_fill(element, is_netcdf); fill && missing_.empty()) {
    missing_.emplace_back("default _FillValue", as_unsigned(*fill));
  }
  if (const auto least = first_of(dataset.numbers("valid_min"))) lowest_ = as_stored(*least);
  if (const auto most = first_of(dataset.numbers("valid_max"))) highest_ = as_stored(*most);
  if (const std::vector<double> range = dataset.numbers("valid_range").values; range.size() == 2) {
    lowest_ = as_stored(range[0]);
    highest_ = as_stored(range[1]);
  }

  const h5::Numbers scale = dataset.numbers("scale_factor");
  const h5::Numbers offset = dataset.numbers("add_offset");
  scale_ = first_of(scale);
  offset_ = first_of(offset);
  // By netCDF's conventions, unpacked values have the type of scale_factor and add_offset. Double precision is used
  // instead if that type is too narrow for the stored values.
  unpacks_to_float_ = scale.element.is_float() && (!offset_ || offset.element.is_float()) &&
                      (element.is_float() || element.bytes < sizeof(float));
}

std::string_view Packing::why_missing(double stored) const {
  const double value = as_unsigned(stored);
  for (const auto& [name, marker] : missing_) {
    if (value == marker) return name;
  }
  return value < lowest_ || value > highest_ ? "valid_range, valid_min or valid_max" : "";
}

double Packing::unpack(double stored) const {
  const auto rounded = [&](double value) { return unpacks_to_float_ ? float(value) : value; };
  double value = as_unsigned(stored);
  if (scale_) value = rounded(value * *scale_);
  if (offset_) value = rounded(value + *offset_);
  return value;
}

}  // namespace gcmap::io
