// Moves the part of a tangent vector that is in the scalar state to and from a row of the QR decomposition.
//
// A row ends with its "field columns". The first are the delayed values of the tangent fields, which are components of
// the vector, padded with zeros. The fields' present values follow. They are transformed with the vector, but do not
// count towards its length. The present value of a stepped field does count, so it is among the delayed values, with
// the delay 0.
#pragma once

#include "kernels/shared/qr.hpp"

namespace gcmap::qr {

// The place of a field's circular buffer in a member's scalar state.
struct History {
  u64 first;
  u64 size;
  u64 least_delay = 1;  // of the values that are components of the vector
  u64 width = 1;        // the number of such buffers in a row: one, or one for each population

  [[nodiscard]] GCMAP_INLINE double& at(double* state, u64 t, u64 population = 0) const {
    return state[first + population * size + (t & (size - 1))];
  }
};

// Describes the tangent vectors of a batch. See model::Tangent for its fields, and engine::ScalarLayout.
struct Layout {
  u64 maps;  // N
  u32 copies;
  u32 variables;
  u32 fields;
  u32 present_columns;  // the widths of all fields
  u32 delayed_columns;  // enough for every system of the batch, and a multiple of kDotLanes
  int digits;           // the binary digits of the model's precision

  u64 state_size;
  u64 diverged_at;
  u64 stopped_at;  // 0 if the model has no stop
  u64 growth;
  History exponent, scale, squares;
  const History* field;  // [fields]
  const u64* delays;     // [system][fields]: how many values of each buffer are components of the vector

  [[nodiscard]] GCMAP_INLINE constexpr u32 field_columns() const { return delayed_columns + present_columns; }
};

GCMAP_INLINE double times_power_of_two(double x, double exponent) {
  return ieee::ldexp(x, int(exponent < -4096 ? -4096 : exponent > 4096 ? 4096 : exponent));
}

// The threads that share the work on one row each take every `count`-th delayed value.
struct Share {
  u32 index = 0;
  u32 count = 1;
};

// The tangent fields of one system at the time of a request. A `row` is one of the system's copies.
class TangentFields {
 public:
  // `states` are the scalar states of the system's copies.
  GCMAP_INLINE TangentFields(const Layout& layout, u64 system, double* states, const Request& request)
      : layout_(layout), delays_(layout.delays + system * layout.fields), states_(states), t_(request.t) {
    if (layout.stopped_at != 0 && states[layout.stopped_at] >= 0) t_ = u64(states[layout.stopped_at]);
    is_left_out_ = t_ < request.t && !request.includes_stopped;
    is_new_ = t_ == 0 && !request.is_carried_over;
    for (u32 f = 0; layout.delayed_columns > 0 && f < layout.fields; ++f)
      delayed_ += delays_[f] * layout.field[f].width;
  }

  [[nodiscard]] GCMAP_INLINE u64 time() const { return t_; }
  // Whether the system has stopped, and the request must change nothing of it.
  [[nodiscard]] GCMAP_INLINE bool is_left_out() const { return is_left_out_; }

  // The number of vectors to decompose: none if the system has diverged, and at most as many as it has dimensions.
  [[nodiscard]] GCMAP_INLINE u32 rows() const {
    const u64 dimensions = layout_.maps * layout_.variables + delayed_;
    return is_left_out_ || states_[layout_.diverged_at] >= 0 ? 0
           : dimensions < layout_.copies                     ? u32(dimensions)
                                                             : layout_.copies;
  }

  // The vector at `then` is stored divided by 2 to this power.
  [[nodiscard]] GCMAP_INLINE double exponent_at(u32 row, u64 then) const {
    return layout_.exponent.at(state(row), then - 1);
  }

  // Calls visit(value, time, column) for each delayed value that is a component of the vector.
  template <class Visit>
  GCMAP_INLINE void for_each_delayed(u32 row, Share share, Visit visit) const {
    for (u64 f = 0, first = 0; delayed_ > 0 && f < layout_.fields; ++f) {
      const History field = layout_.field[f];
      for (u64 k = share.index; k < delays_[f] * field.width; k += share.count) {
        const u64 then = t_ - field.least_delay - k / field.width;
        visit(field.at(state(row), then, k % field.width), then, first + k);
      }
      first += delays_[f] * field.width;
    }
  }

  // Calls visit(value, column, is_stepped) for the present value of each field.
  template <class Visit>
  GCMAP_INLINE void for_each_present(u32 row, Share share, Visit visit) const {
    for (u64 f = 0, first = layout_.delayed_columns; f < layout_.fields; first += layout_.field[f++].width) {
      const History field = layout_.field[f];
      for (u64 p = share.index; p < field.width; p += share.count)
        visit(field.at(state(row), t_, p), first + p, field.least_delay == 0);
    }
  }

  [[nodiscard]] GCMAP_INLINE Outcome first_outcome(u32 row) const {
    constexpr double kLn2 = 0x1.62e42fefa39efp-1;
    return {exponent_at(row, t_) * kLn2, 1, false};
  }

  // Fills the field columns, in the same units as the arrays. At t = 0 the vector gets random components along the
  // earlier values, which the start pass has made all equal.
  GCMAP_INLINE void load(u32 row, double* columns, Share share = {}) const {
    for_each_delayed(row, share, [&](double value, u64 then, u64 column) {
      columns[column] = is_new_ && then != t_
                            ? random_component(row, layout_.variables, column, t_)
                            : times_power_of_two(value, exponent_at(row, then) - exponent_at(row, t_));
    });
    for (u64 c = delayed_ + share.index; c < layout_.delayed_columns; c += share.count) columns[c] = 0;
    for_each_present(row, share, [&](double value, u64 column, bool /*is_stepped*/) { columns[column] = value; });
  }

  // For a vector that is replaced by the random one with this key.
  GCMAP_INLINE void replace(u64 key, double* columns, Share share = {}) const {
    for (u32 c = share.index; c < layout_.field_columns(); c += share.count)
      columns[c] = c < delayed_ ? random_component(key, layout_.variables, c, t_) : 0;
  }

  // Stores the field columns of a vector that now has length 1.
  GCMAP_INLINE void store(u32 row, const double* columns, Share share = {}) const {
    for_each_delayed(row, share, [&](double& value, u64 /*then*/, u64 column) { value = columns[column]; });
    for_each_present(row, share, [&](double& value, u64 column, bool is_stepped) {
      if (!is_stepped) value = columns[column];
    });
    reset_scaling(row, 1, share);
  }

  // Marks the vector as stored without scaling. `squares` is its approximate squared length.
  GCMAP_INLINE void reset_scaling(u32 row, double squares, Share share = {}) const {
    for (u64 then = share.index; then < layout_.exponent.size; then += share.count)
      layout_.exponent.at(state(row), then) = 0;
    if (share.index > 0) return;
    layout_.scale.at(state(row), t_) = 1;
    layout_.squares.at(state(row), t_) = squares;
  }

  [[nodiscard]] GCMAP_INLINE Growth& growth(u32 row) const {
    return *reinterpret_cast<Growth*>(state(row) + layout_.growth);
  }
  GCMAP_INLINE void add_growth(u32 row, double log, bool begins_interval) const {
    Growth& sums = growth(row);
    sums.total += log;
    sums.of_interval = begins_interval ? log : sums.of_interval + log;
  }

 private:
  [[nodiscard]] GCMAP_INLINE double* state(u32 row) const { return states_ + row * layout_.state_size; }

  const Layout& layout_;
  const u64* delays_;
  double* states_;
  u64 t_;
  u64 delayed_ = 0;
  bool is_left_out_;
  bool is_new_;
};

}  // namespace gcmap::qr
