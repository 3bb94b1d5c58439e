// netCDF's conventions for packed and missing values, which xarray and the netCDF libraries follow when they save.
#pragma once

#include "io/hdf5.hpp"

namespace gcmap::io {

class Packing {
 public:
  Packing(const h5::Dataset& dataset, bool is_netcdf);

  // The name of the attribute that marks this stored value as missing, or "" if the value is valid.
  [[nodiscard]] std::string_view why_missing(double stored) const;
  [[nodiscard]] double unpack(double stored) const;

 private:
  [[nodiscard]] double as_unsigned(double stored) const { return stored < 0 ? stored + wrap_ : stored; }

  double wrap_ = 0;  // 2^bits if unsigned integers are stored as signed ones, and otherwise 0
  std::vector<std::pair<std::string_view, double>> missing_;
  double lowest_ = -ieee::infinity();
  double highest_ = ieee::infinity();
  std::optional<double> scale_, offset_;
  bool unpacks_to_float_ = false;
};

}  // namespace gcmap::io
