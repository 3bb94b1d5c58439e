// The steps of the QR decomposition of a system's tangent vectors that both engines share.
//
// The method is Cholesky QR. With the vectors as the rows of V, it computes the Gram matrix G = V V^T, factorises that
// as U^T U, and replaces V by U^-T V. Only G needs communication between ranks. One such iteration loses accuracy if
// the rows are nearly parallel, and is then repeated.
//
// Every sum has a fixed order, so the bits are the same on any device and any number of threads or ranks:
// - An element of G is summed for each tile of maps in four partial sums, over one variable after the other.
//   Column c adds to sum c % 4, and the tile's result is (s0 + s2) + (s1 + s3). The tiles are added as in the reduction
//   tree. The part of the delayed fields is summed like one more tile, and added last.
// - Row r of U, and of the new V, is (row r - sum) * factor.
//   The sum adds U[e][r] * (new row e) for each earlier row e, in ascending order.
#pragma once

#include "kernels/shared/fast_path.hpp"
#include "kernels/shared/math.hpp"
#include "kernels/shared/random.hpp"
#include "kernels/shared/schedule.hpp"

namespace gcmap::qr {

constexpr u32 kDotLanes = 4;
// To bound the memory for the tiles' parts of G, an engine sums at most this many of its rows at a time.
constexpr u64 kGramRowsAtOnce = 64;

// A pivot that is smaller than this, relative to the row's squared length, is dominated by rounding error, and is
// raised to this value. U is then inaccurate but still invertible.
constexpr double kMinIndependence = 0x1p-42;
// A vector that still lies in the span of the others after this many iterations counts as having vanished. Each
// iteration resolves 21 more bits.
constexpr int kIterationsToVanish = 4;
constexpr int kMaxIterations = 2 * kIterationsToVanish;

enum class Kind {
  regular,  // leaves the vectors well conditioned, which is all that the exponents need
  exact,    // leaves them orthonormal to rounding error
  trial     // changes nothing, and only measures how nearly parallel they are
};

// The result of the Cholesky factorisation for one row.
struct Pivot {
  // The fraction of the row's squared length that is orthogonal to the rows before it. It is 0 for a row of zeros, and
  // NaN if the length is not finite.
  double independence;
  double inverse;  // of the diagonal element of U; the factor for this row of V

  // The factor for this row of U. It is 0 if the pivot is only rounding error, so that the row is not subtracted from
  // later rows.
  [[nodiscard]] GCMAP_INLINE double factor() const { return independence > kMinIndependence ? inverse : 0.0; }
};

// The diagonal element of G in one row. The pivots are computed one after the other, so their latency decides the time
// of a factorisation on a GPU. All that does not depend on the earlier rows is therefore done in the constructor.
class SquaredLength {
 public:
  GCMAP_INLINE explicit SquaredLength(double square)
      : square_(square),
        length_(ieee::sqrt(square)),
        unit_(square < 0x1p-500  ? 0x1p600
              : square > 0x1p500 ? 0x1p-600
                                 : 1) {}

  // The same as pivot(rest).factor(), in fewer operations.
  [[nodiscard]] GCMAP_INLINE double factor(double rest) const {
    const double ratio = ratio_of(rest);
    const double inverse = inverse_for(ratio);
    return ratio > kMinIndependence ? inverse : 0.0;
  }

  // `rest` is the squared length less its projections on the earlier rows.
  [[nodiscard]] GCMAP_INLINE Pivot pivot(double rest) const {
    const double ratio = ratio_of(rest);
    const double independence = ratio > kMinIndependence ? ratio : kMinIndependence;
    const double inverse = inverse_for(independence);
    const bool is_regular = (square_ > 0) & ieee::is_finite(square_);
    return {is_regular ? independence : square_ == 0 ? 0.0 : ieee::nan(), is_regular ? inverse : 1.0};
  }

 private:
  [[nodiscard]] GCMAP_INLINE double ratio_of(double rest) const {
    return fast_path::quotient(rest * unit_, square_ * unit_);
  }
  [[nodiscard]] GCMAP_INLINE double inverse_for(double independence) const {
    return fast_path::quotient(1.0, fast_path::sqrt(independence) * length_);
  }

  double square_;
  double length_;
  double unit_;  // a power of two that brings the square into the range of the fast division
};

// What the iterations of one QR decomposition have done to one vector.
struct Outcome {
  // The logarithm of the factor by which the vector was divided, which is its diagonal element of R. It is -inf if the
  // vector vanished, and NaN if it was not finite or not decomposed. Since it sums the factors that were really
  // applied, an inaccurate one does not bias the exponents: a later iteration or decomposition corrects it.
  double log;
  // The fraction of its squared length that was orthogonal to the earlier vectors. It stays 1 for a vector of zeros,
  // which has no bits to lose.
  double kept;
  bool is_to_be_replaced;  // by a random vector, after the present iteration

  // `is_gram_finite` is false if the independence of any row is NaN. Returns whether another iteration is needed.
  GCMAP_INLINE bool add_iteration(int iteration, Kind kind, Pivot pivot, bool is_gram_finite) {
    constexpr double kRoughlyIndependent = 1e-6;
    constexpr double kWellIndependent = 0.5;
    if (!is_gram_finite) {
      log = ieee::nan();
      return is_to_be_replaced = true;
    }
    const auto [independence, inverse] = pivot;
    log -= math::log(inverse);
    if (iteration == 1 && independence > 0) kept = independence;
    if (iteration > 1 && ieee::is_finite(log)) kept *= independence > 0 ? 1 / (inverse * inverse) : 0;
    is_to_be_replaced = independence <= (iteration == kIterationsToVanish ? kMinIndependence : 0.0);
    if (is_to_be_replaced) log -= ieee::infinity();
    return independence < (kind == Kind::exact ? kWellIndependent : kRoughlyIndependent);
  }
};

// Whether a vector has kept enough significant bits, of the `digits` that it had, for its exponent to be trusted.
constexpr int kBitsThatMustRemain = 6;
GCMAP_INLINE bool is_reliable(double kept, int digits) {
  return !(kept < ieee::ldexp(1.0, -2 * (digits - kBitsThatMustRemain)));
}

// One component of a random vector. `part` is the index of a variable, or the number of variables for the fields.
GCMAP_INLINE double random_component(u64 key, u64 part, u64 index, u64 t) {
  return random::uniform(random::stream_key(key, 0, part), index, t).first - 0.5;
}
// The key of the vector that replaces a row.
GCMAP_INLINE u64 replacement_key(int iteration, u64 rows, u64 row) { return iteration * rows + row; }

// What the QR decompositions after the transient have measured of one vector. It is part of the scalar state.
struct Growth {
  double total;        // the sum of Outcome::log
  double of_interval;  // the same since the last Request::begins_interval
  double unreliable;   // in a system's first vector: the number of decompositions in which any vector was not reliable
};

struct Request {
  u64 t;
  Kind kind;
  bool is_measured;       // whether it adds to each vector's Growth
  bool begins_interval;   // of the finite-time exponents
  bool includes_stopped;  // whether it also takes the systems that have stopped earlier, each at its own last t
  bool is_carried_over;   // whether the vectors at t = 0 are those of the system before in a chain
};

// The decompositions follow the step t = 0, and the steps whose distance from the end of the transient `every` divides.
struct Times {
  u64 transient;
  u64 every;
  u64 interval;  // see model::Tangent

  // The first of them from t on.
  [[nodiscard]] GCMAP_INLINE u64 next_due(u64 t) const {
    return t == 0 || every == 1 ? t : Schedule(transient % every, every).first_from(t);
  }
  // The growth is measured from the end of the transient, so the vectors must have exactly unit length there.
  [[nodiscard]] GCMAP_INLINE Request request_at(u64 t) const {
    const bool is_measured = t > transient;
    return {t, t == transient ? Kind::exact : Kind::regular, is_measured,
            is_measured && interval > 0 && (t - every - transient) % interval == 0};
  }
};

}  // namespace gcmap::qr
