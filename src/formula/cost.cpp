#include "formula/cost.hpp"

namespace gcmap::formula {
namespace {

constexpr double kCheapestFunction = 16;

}  // namespace

// The sine and the cosine of one angle are computed together, so each is listed at half the cost of that.
double cost_of(const Node& node) {
  const double plain = node.precision == Precision::f64 ? 1 : 0.5;
  switch (node.op) {
    case Op::map_index: return 1;
    case Op::neighbour: return 4;
    case Op::window: return 22;
    case Op::uniform: return 28;
    case Op::normal:
    case Op::cauchy: return 66;
    case Op::negate:
    case Op::abs: return 0;
    case Op::narrow:
    case Op::widen:
    case Op::floor:
    case Op::ceil:
    case Op::round: return 3;
    case Op::power_of_two: return 4;
    case Op::clip: return 2 * plain;
    case Op::divide:
    case Op::sqrt: return 10 * plain;
    case Op::chain_multiply: return 4 * plain;
    case Op::chain_divide:
    case Op::mod: return 14 * plain;
    case Op::sin:
    case Op::cos: return kCheapestFunction;
    case Op::exp:
    case Op::hypot: return 20;
    case Op::expm1: return 25;
    case Op::log:
    case Op::asin:
    case Op::acos:
    case Op::cosh:
    case Op::sinh:
    case Op::tanh: return 35;
    case Op::tan:
    case Op::atan:
    case Op::atan2:
    case Op::log1p: return 45;
    case Op::erf:
    case Op::atanh: return 55;
    case Op::asinh: return 70;
    case Op::erfinv:
    case Op::power: return 100;
    default: return is_input(node.op) ? 0 : plain;
  }
}

bool is_expensive(const Node& node) { return cost_of(node) >= kCheapestFunction; }

}  // namespace gcmap::formula
