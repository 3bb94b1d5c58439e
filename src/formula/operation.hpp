// The operations of which every formula is made.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// X(name, operands) for each operation that `gcmap::op::name` in kernels/shared/operations.hpp evaluates.
// `a > b` is `less(b, a)` and `not a` is `equal(a, 0)`. `power_of_two` and the two `chain_` operations occur only in
// derivatives.
// clang-format off
#define GCMAP_OPERATIONS(X)                                                                          \
  X(add, 2) X(subtract, 2) X(multiply, 2) X(divide, 2) X(negate, 1) X(power, 2)                      \
  X(less, 2) X(less_equal, 2) X(equal, 2) X(not_equal, 2) X(both, 2) X(either, 2) X(where, 3)        \
  X(abs, 1) X(sign, 1) X(floor, 1) X(ceil, 1) X(sqrt, 1) X(min, 2) X(max, 2) X(mod, 2)               \
  X(round, 1) X(clip, 3) X(chain_multiply, 2) X(chain_divide, 2) X(power_of_two, 1)                  \
  X(exp, 1) X(log, 1) X(sin, 1) X(cos, 1) X(tan, 1) X(atan, 1) X(atan2, 2) X(tanh, 1)                \
  X(asin, 1) X(acos, 1) X(sinh, 1) X(cosh, 1) X(asinh, 1) X(atanh, 1) X(log1p, 1) X(expm1, 1)        \
  X(erf, 1) X(erfinv, 1) X(hypot, 2)
// clang-format on

namespace gcmap::formula {

enum class Op : std::uint8_t {
  // Inputs. Where the `Model` has several of a kind, `Node::index` selects one.
  constant,     // Node::value
  parameter,    // Model::parameters[index]
  size,         // N
  transient,    // the first t after the transient
  origin,       // the steps of the chain before this system; the t of a formula is origin + time
  time,         // t, counted from the system's start
  steps_ahead,  // t modulo Model::lookahead: the steps since the fields were true sums
  is_stage,     // 1 at the stage `index` of a step, and 0 at the others
  map_index,    // i
  array,        // this map's value in Model::arrays[index]
  field,        // Model::fields[index] at t and the present stage
  past,         // Model::fields[index] at t - operand; the operand is fixed for the system, and where it is 0 the
                // value is arbitrary
  reduced,      // the result of Model::reductions[index]
  neighbour,    // Model::halo_values[index] at map (i + Node::offset) mod N
  window,       // the mean of Model::windows[index] for this map, a double; the operands are R and 1/(2R + 1)
  population,   // the index of a population
  population_size,
  coupled,  // Model::matrices[index] times the operand, which is a field with a value for each population
  uniform,  // a draw from Model::streams[index], between 0 and 1
  normal,
  cauchy,
  // Conversions.
  narrow,  // double to float
  widen,   // float to double
#define GCMAP_ENUMERATOR(name, operands) name,
  GCMAP_OPERATIONS(GCMAP_ENUMERATOR)
#undef GCMAP_ENUMERATOR
};

enum class Precision : std::uint8_t { f64, f32 };

constexpr int bytes_of(Precision precision) { return precision == Precision::f64 ? 8 : 4; }
constexpr int digits_of(Precision precision) { return precision == Precision::f64 ? 53 : 24; }  // binary digits
constexpr bool is_input(Op op) { return op < Op::narrow; }
constexpr bool is_draw(Op op) { return op >= Op::uniform && op <= Op::cauchy; }

std::string_view name_of(Op op);  // as the enumerator is spelt
int operand_count(Op op);

// Evaluates any operation that is not an input. Single-precision operands and results are passed as doubles.
double evaluate(Op op, Precision precision, std::span<const double> operands);

}  // namespace gcmap::formula

// These are used throughout gcmap, so they are also available without the prefix formula::.
namespace gcmap {
using formula::Op;
using formula::Precision;
}  // namespace gcmap
