#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap::qr {

struct Growth {
  double total;
  double of_interval;
  double unreliable;
};

}  // namespace gcmap::qr
