// Where a thread of an on-chip kernel keeps its maps between two passes: in registers, in shared memory, and those that
// fit in neither in global memory.
#pragma once

#include "kernels/team.cuh"

namespace gcmap::kernels {

// The carried values of a thread's maps on the chip, which are all that it keeps of them from one pass to the next.
// They are in registers, except that the last kSharedGroups groups are in shared memory. A thread accesses only its own
// elements there, so this needs no barrier.
class ResidentState {
 public:
  // Returns visit(carry) for the carried values of one group. It may change them only if Writes is true.
  template <Place Where, bool Writes, class Visit>
  GCMAP_INLINE auto visit_carry(int tile, int group, Visit visit) {
    const int index = tile * kGroups + group;
    if (Where == Place::registers && index < kRegisterGroups) return visit(registers_[index]);
    char* storage = dynamic_shared_memory() + kSharedCountBytes + (index - kRegisterGroups) * kGroupBytes;
    model::Carry carry;
    copy_carry(carry, storage, [](auto& in_register, auto& shared) { in_register = shared; });
    const auto result = visit(carry);
    if (Writes) copy_carry(carry, storage, [](auto& in_register, auto& shared) { shared = in_register; });
    return result;
  }

 private:
  static constexpr int kRegisterGroups = kTilesOnChip * kGroups - kSharedGroups;
  static constexpr int kGroupBytes = model::kCarryBytes * kRowsPerGroup * kThreads;

  template <class Assign>
  GCMAP_INLINE static void copy_carry(model::Carry& carry, char* storage, Assign assign) {
    carry.each([&]<class T>(PerMap<T>& values) {
      GCMAP_FOR (j, kRowsPerGroup) assign(values[j], reinterpret_cast<T*>(storage)[j * kThreads + threadIdx.x]);
      storage += sizeof(values) * kThreads;
    });
  }

  model::Carry registers_[at_least_one(kRegisterGroups)];
};

// The tiles that do not fit on the chip stay in the arrays, and each pass loads them. As in the streaming kernel (see
// replay.cuh), a tile is stored only at every kReplay-th step, and the steps since then are recomputed. Different tiles
// are stored at different steps, so that every step has the same traffic. In a flow, each stage counts as a step here,
// and all tiles are stored at the same stages.
class StreamedTiles {
 public:
  static_assert(kStreamedTiles == 0 || (kCopies == 1 && (kHaloValues == 0 || kReplay == 1)));

  // All threads of the block call this before the update pass that takes a step, with the uniforms of that step.
  GCMAP_INLINE static void remember(const model::Uniforms& uniforms) {
    if constexpr (kStreamedTiles > 0 && kReplay > 1) {
      if (warp_in_block() == 0) uniforms_at(u32(uniforms.substep())) = uniforms;
      __syncthreads();
    }
  }

  // Whether the update pass that takes the next step must store this tile of the warp.
  GCMAP_INLINE bool is_due(int tile) const { return (steps_ + 1 + turn_of(tile)) % kDepth == 0; }
  // Must be called after that pass.
  GCMAP_INLINE void count_step(bool has_stored_all) { steps_ = has_stored_all ? 0 : steps_ + 1; }

  // Returns the carried values of one group after the last update pass. `uniforms` are those of that pass's t.
  GCMAP_INLINE model::Carry carry(const model::Constants& constants, const model::Uniforms& uniforms, int tile,
                                  const MapIndices& indices) const {
    model::Maps maps;
    const u32 age = min(steps_, (steps_ + turn_of(tile)) % kDepth);
    load_all(maps, indices, uniforms.stage() - (kStages > 1 ? int(age) : 0));
#pragma unroll 1
    for (u32 back = age; back > 0; --back) {
      const model::Uniforms earlier = uniforms_at(u32(uniforms.substep()) - back);
      model::update(constants, earlier, indices, carry_of(constants, earlier, indices, maps), maps);
    }
    return carry_of(constants, uniforms, indices, maps);
  }

 private:
  static constexpr u32 kDepth = at_least_one(kReplay);
  // One more than a pass reads, because a slow warp may still be in the pass before.
  static constexpr int kRemembered = ceil_power_of_two(kReplay + 1);

  GCMAP_INLINE static int turn_of(int tile) { return kStages > 1 ? 0 : tile; }

  GCMAP_INLINE static model::Uniforms& uniforms_at(u32 t) {
    __shared__ model::Uniforms remembered[kRemembered];
    return remembered[t % kRemembered];
  }

  u32 steps_ = 0;  // since all tiles were stored
};

}  // namespace gcmap::kernels
