// The reductions of one launch of the streaming update pass, which may belong to several steps and passes (see
// PassSteps in kernels/shared/launch.hpp). They go through the reduction tree and the allreduce as one list:
//
//   [update pass of t] [update pass of the new steps before t] [first deferred pass of its steps] [second ...]
//
// Within each part the oldest step comes first. A part has room for all its steps, even if a launch has fewer.
#pragma once

#include "kernels/tree.cuh"

namespace gcmap::kernels {

// In place of the index of a pass, this stands for that whole list.
constexpr int kAllSteps = kWithoutPeriodic + 1;

// The part of the list for the steps before t: of the update pass if D is 0, and otherwise of the D-th deferred pass.
template <int D>
struct EarlierSteps {
  static constexpr int kPass = D == 0 ? kWithoutPeriodic : kUpdatePass + D;
  static constexpr int kSteps = D == 0 ? kStepsPerPass - 1 : kStepsPerPass;
  static constexpr int kPerStep = Reductions<kPass>::kCount;

  // The index in the list of the first reduction of a step.
  GCMAP_INLINE static constexpr int first(int step) {
    if constexpr (D == 0) {
      return Reductions<kUpdatePass>::kCount + step * kPerStep;
    } else {
      return EarlierSteps<D - 1>::first(EarlierSteps<D - 1>::kSteps) + step * kPerStep;
    }
  }

  // The kind of reduction k of the list, which is in this part or before it.
  GCMAP_INLINE static constexpr Combine kind(int k) {
    if (k >= first(0)) return Reductions<kPass>::kind((k - first(0)) % at_least_one(kPerStep));
    if constexpr (D == 0) {
      return Reductions<kUpdatePass>::kind(k);
    } else {
      return EarlierSteps<D - 1>::kind(k);
    }
  }

  // How many steps a launch has in this part.
  GCMAP_INLINE static int count(const PassSteps& steps) { return D == 0 ? steps.count[0] - 1 : steps.count[D]; }
};

template <>
struct Reductions<kAllSteps> {
  using LastPart = EarlierSteps<kDeferredPasses>;
  static constexpr int kCount = LastPart::first(LastPart::kSteps);
  GCMAP_INLINE static constexpr Combine kind(int k) { return LastPart::kind(k); }
};
static_assert(Reductions<kAllSteps>::kCount == kReductionsOfUpdate, "the host must size the tree for this list");

// What a launch of pass P reduces.
template <int P>
constexpr int kSumsOf = P == kUpdatePass ? kAllSteps : P;

// Whether a launch of the update pass works on other steps than t.
constexpr bool kHasEarlierSteps = kStepsPerPass > 1 || kDeferredPasses > 0;

}  // namespace gcmap::kernels
