// Lookahead: the fields are true sums only at every k-th step, and are predicted from moments in between.
//
// It is a transform that leaves an ordinary model. Each moment is a hidden field, which is a sum over the maps where
// Op::steps_ahead is 0, and otherwise a linear combination of the moments at t - 1. The study's fields choose between
// their own sums and the predictions in the same way. So an engine is right if it computes every reduction at every
// step, and faster if it skips the periodic ones.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// The value of run.lookahead.
u32 lookahead_of(const Study& study);

// The hidden fields that measure the accuracy of one predicted field. A field's size is what it would be if none of the
// terms in it cancelled.
struct Accuracy {
  static constexpr double kRounding = 0x1p-51;  // the error of a prediction, as a fraction of its size
  static constexpr double kTolerance = 1e-9;    // for that error, as a fraction of the size of the true sums

  u32 field = 0;           // the predicted one
  u32 true_size = 0;       // the largest so far at the steps with true sums
  u32 predicted_size = 0;  // the largest so far at the other steps
  u32 was_exceeded = 0;    // 1 once the error has been above the tolerance; unlike the sizes, it survives a divergence
};

// Gives the model the study's lookahead, after any tangent. It leaves the model as it is if no field has a reduction.
// Throws InputError.
std::vector<Accuracy> add_lookahead(Model& model, const Study& study);

// Copies of a plain model with the largest lookahead that needs only a few moments, and with some smaller ones, for
// advice to the user. There are none if the model can have no such lookahead.
std::vector<Model> with_modest_lookaheads(const Model& model);

}  // namespace gcmap::model
