// The structs that the host passes to the kernels. Each kernel takes one of them as its only argument.
#pragma once

#include "kernels/shared/bins.hpp"
#include "kernels/shared/schedule.hpp"

namespace gcmap {

// A batch in device memory.
struct BatchView {
  u64 systems;
  u64 members;
  double size;  // N
  double inverse_size;
  u64 own_maps;   // the number of maps of each member on this rank
  u64 first_map;  // the index in the system of this rank's first map
  bool split;     // if so, the exchange between ranks fills the ghost cells of `halo_values`
  u64 transient;

  // An array is [member][map] if it is a tangent array, and otherwise [buffer][system][map]. Its size is a multiple of
  // `array_pitch` elements of its own type, which is also the size of one buffer. See src/engine/array_storage.hpp.
  char* arrays;
  u64 array_pitch;
  u32 orbit_buffer;     // the one that holds the orbit when the kernel starts
  double* halo_values;  // [member][t % 2][value][ghost cells, own maps, ghost cells]
  const double* parameters;
  const u64* keys;
  double* scalar_state;

  u64 selected;          // the number of maps whose trajectories are recorded
  const u64* selection;  // their indices in ascending order, or null if they are the first maps
};

// The steps of one call, and where their records go.
struct Chunk {
  u64 t;
  u64 end;
  bool includes_t;  // whether the passes and records of t itself have yet to run; otherwise t + 1 is the first step
  RecordTimes due;  // within these steps
  double* series_records;
  double* trajectory_records;
  const HistogramTarget* histograms;  // one for each of the model's
};

struct OnChipLaunch {
  BatchView batch;
  Chunk chunk;
  u32 blocks_per_team;
  u64* mailboxes;  // two for each block of a cooperative launch, zeroed before it; see block_reducer.cuh
};

// A mailbox has two 64-bit words for each reduction, rounded up to whole cache lines of 128 bytes.
GCMAP_INLINE constexpr u32 mailbox_words(u32 reductions) { return 16 * divide_up(reductions, 8); }

// A CUDA graph fixes its kernels' arguments and is reused for every chunk, so whatever changes from one chunk to the
// next is behind a pointer.
struct StreamingLaunch {
  BatchView batch;
  const Chunk* chunk;  // the kernels of a step use only its records
  char* step_states;   // a StepState for each member; only the kernels know its layout

  u64 t;                // only for `init_step_states`: the first step that has yet to run
  int phase;            // t modulo twice the replay depth
  int stale_steps;      // the number of steps since all arrays were up to date, but at most the replay depth
  bool is_step_taken;   // whether the update pass of t has already run
  bool ends_step;       // whether no further reductions follow in this step
  u32 nodes_per_block;  // only for the kernels that count histograms

  // Two levels of the reduction tree, each as [member][reduction][node]. A block combines `fan_in` nodes of `in` into
  // one node of `out`. For each member and reduction, `in` has `in_count` nodes and `out` has `out_pitch`, of which
  // this launch writes `out_count`.
  const double* in;
  u64 in_count;
  double* out;
  u64 out_count;
  u64 out_pitch;
  u32 fan_in;
};

struct NonFiniteLaunch {
  BatchView batch;
  u64* is_non_finite;  // zeroed, one for each system
};

// One block combines at most kMaxFanIn nodes of the reduction tree, with at most kTreeThreads threads.
constexpr u32 kMaxFanIn = 4096;
constexpr u32 kTreeThreads = 512;

}  // namespace gcmap
