// How the blocks of a cooperative launch pass values to each other: through mailboxes in global memory, in practice in
// L2. A value takes two 64-bit words. Each holds half of the double and the number of the round, so one load returns
// the value and shows whether it is new. No separate flag or fence is needed for that.
//
// The accesses are predicated, because a branch would keep several of them from overlapping.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap::kernels {

GCMAP_INLINE void write_mailbox_if(bool is_wanted, u64* words, double value, u32 round) {
  const u64 tag = u64(round) << 32;
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.relaxed.gpu.global.v2.u64 [%1], {%2, %3}; }" ::"r"(u32(is_wanted)),
      "l"(words), "l"(tag | u32(__double2loint(value))), "l"(tag | u32(__double2hiint(value)))
      : "memory");
}

struct MailboxEntry {
  uint4 halves;  // of the two words

  GCMAP_INLINE double value() const { return __hiloint2double(int(halves.z), int(halves.x)); }
  GCMAP_INLINE bool is_older_than(u32 round) const { return (halves.y != round) | (halves.w != round); }
};

// Returns anything if the entry is not wanted.
GCMAP_INLINE MailboxEntry read_mailbox_if(bool is_wanted, const u64* words) {
  uint4 halves;
  asm volatile(
      "{ .reg .pred p; .reg .u64 a, b; setp.ne.u32 p, %5, 0; @p ld.relaxed.gpu.global.v2.u64 {a, b}, [%4];"
      "  mov.b64 {%0, %1}, a; mov.b64 {%2, %3}, b; }"
      : "=r"(halves.x), "=r"(halves.y), "=r"(halves.z), "=r"(halves.w)
      : "l"(words), "r"(u32(is_wanted))
      : "memory");
  return {halves};
}

}  // namespace gcmap::kernels
