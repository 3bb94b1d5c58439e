// The one argument of each kernel.
#pragma once

#include "kernels/shared/schedule.hpp"

namespace gcmap {

// A batch in device memory.
struct BatchView {
  u64 members;
  double size;  // N
  double inverse_size;
  u64 own_maps;   // of each member, on this rank
  u64 first_map;  // the index of this rank's first
  bool split;     // then the exchange fills the ghosts of `halo_values`
  u64 transient;

  char* arrays;  // [array][member][map]; each array takes `array_pitch` elements of its own size
  u64 array_pitch;
  double* halo_values;  // [member][t % 2][value][ghosts, maps, ghosts]
  const double* parameters;
  const u64* keys;
  double* scalar_state;
  u64* counts;

  u64 selected;          // maps with a trajectory
  const u64* selection;  // null: the first ones
};

// The steps of one call, and where their records go.
struct Chunk {
  u64 t;
  u64 end;
  bool includes_t;  // t itself is yet to be evaluated and recorded
  RecordTimes due;  // within these steps
  double* series_records;
  double* trajectory_records;
};

struct OnChipLaunch {
  BatchView batch;
  Chunk chunk;
  u32 blocks_per_team;
  u64* mailboxes;  // zeroed: two boxes for each block of a cooperative launch
};

// Two words for each reduction, in whole cache lines.
GCMAP_INLINE constexpr u32 mailbox_words(u32 reductions) { return 16 * divide_up(reductions, 8); }

// One graph of these serves every chunk, so whatever changes between chunks is behind a pointer.
struct StreamingLaunch {
  BatchView batch;
  const Chunk* chunk;
  char* step_states;  // one for each member; only the kernels know what is in them

  int phase;           // t modulo twice the depth of replay
  int stale_steps;     // steps since all arrays were up to date, or the depth if that is less
  bool is_step_taken;  // whether an earlier pass has brought the maps to t
  bool ends_step;      // whether no further reductions follow in this step

  // One level of the tree, as [member][reduction][node]: `in_count` nodes become `out_count`, `span` into one.
  const double* in;
  u64 in_count;
  double* out;
  u64 out_count;
  u64 out_pitch;
  u32 fan_in;
};

struct NonFiniteLaunch {
  BatchView batch;
  u64* is_non_finite;  // zeroed, one for each member
};

// One block combines at most this many nodes of the tree, with at most this many threads.
constexpr u32 kMaxFanIn = 4096;
constexpr u32 kTreeThreads = 512;

}  // namespace gcmap
