#include "formula/operation.hpp"

#include <array>
#include <stdexcept>

#include "kernels/shared/operations.hpp"

namespace gcmap::formula {
namespace {

struct Signature {
  std::string_view name;
  int operands;
};

// clang-format off
constexpr Signature kSignatures[] = {
    {"constant", 0}, {"parameter", 0}, {"size", 0}, {"transient", 0}, {"origin", 0}, {"time", 0}, {"steps_ahead", 0},
    {"is_stage", 0}, {"map_index", 0}, {"array", 0}, {"field", 0}, {"past", 1}, {"reduced", 0}, {"neighbour", 0},
    {"window", 2}, {"population", 0}, {"population_size", 0}, {"coupled", 1},
    {"uniform", 0}, {"normal", 0}, {"cauchy", 0}, {"narrow", 1}, {"widen", 1},
#define GCMAP_SIGNATURE(name, operands) {#name, operands},
    GCMAP_OPERATIONS(GCMAP_SIGNATURE)
#undef GCMAP_SIGNATURE
};
// clang-format on

// The function is a template argument because it must be inlined, which a call through a pointer cannot always be.
template <class T, auto kFunction, int kOperands>
double call(std::span<const double> x) {
  if constexpr (kOperands == 1) {
    return kFunction(T(x[0]));
  } else if constexpr (kOperands == 2) {
    return kFunction(T(x[0]), T(x[1]));
  } else {
    return kFunction(T(x[0]), T(x[1]), T(x[2]));
  }
}

template <class T>
double evaluate_as(Op op, std::span<const double> operands) {
  switch (op) {
    case Op::narrow:
    case Op::widen: return T(operands[0]);
#define GCMAP_CASE(name, count) \
  case Op::name: return call<T, op::name<T>, count>(operands);
      GCMAP_OPERATIONS(GCMAP_CASE)
#undef GCMAP_CASE
    default: throw std::logic_error("an input has no value of its own");
  }
}

}  // namespace

std::string_view name_of(Op op) { return kSignatures[static_cast<int>(op)].name; }
int operand_count(Op op) { return kSignatures[static_cast<int>(op)].operands; }

double evaluate(Op op, Precision precision, std::span<const double> operands) {
  return precision == Precision::f64 ? evaluate_as<double>(op, operands) : evaluate_as<float>(op, operands);
}

}  // namespace gcmap::formula
