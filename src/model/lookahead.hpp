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

// The hidden fields that measure the accuracy of one predicted field. Each holds the largest value since t = 0.
struct Accuracy {
  u32 field = 0;  // the predicted one
  // Both are what the field would be if none of the terms in it cancelled.
  u32 size = 0;            // at the steps with true sums
  u32 predicted_size = 0;  // at the others; rounding errors are proportional to it
};

// Gives the model the study's lookahead, after any tangent. It leaves the model as it is if no field has a reduction.
// Throws InputError.
std::vector<Accuracy> add_lookahead(Model& model, const Study& study);

}  // namespace gcmap::model
