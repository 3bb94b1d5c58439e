// The structs that the host passes to the kernels. Each kernel takes one of them as its only argument.
#pragma once

#include "kernels/shared/bins.hpp"
#include "kernels/shared/populations.hpp"
#include "kernels/shared/schedule.hpp"
#include "kernels/shared/tree_launch.hpp"

namespace gcmap {

// What a batch keeps for its populations. The tables are those of engine::PopulationTree.
struct PopulationView {
  const u64* bounds;
  const PopulationTile* tiles;
  const unsigned short* mixed_populations;
  const PieceTask* tasks;
  const u32* first_task_of_node;
  u32 first_root_task;
  u32 mixed_tiles;
  u64 leaf_slots;

  // An on-chip kernel has these three in shared memory instead.
  double* mixed_terms;  // [member][reduction by population of a pass][mixed tile][map]
  double* leaves;       // [member][reduction by population of a pass][leaf_slots]
  double* tables;       // [member][row][population]; see PopulationLayout

  const double* matrices;  // as engine::Matrices stores them
};

// A batch in device memory.
struct BatchView {
  u64 systems;
  u64 members;
  u64 maps;     // N
  double size;  // the same as a double
  double inverse_size;
  u64 own_maps;   // the number of maps of each member on this rank
  u64 first_map;  // the index in the system of this rank's first map
  bool split;     // if so, the exchange between ranks fills the ghost cells of `edges`
  u64 transient;
  u64 origin;  // see Engine::set_parameters; a CUDA graph has an old value, so the steps take it from their constants

  // An array is [member][map] if it is a tangent array, and otherwise [buffer][system][map]. Its size is a multiple of
  // `array_pitch` elements of its own type, which is also the size of one buffer. See src/engine/array_storage.hpp.
  char* arrays;
  u64 array_pitch;
  u32 orbit_buffer;    // the one that holds the orbit when the kernel starts
  u32* final_buffers;  // for each system; see stop.cuh
  double* edges;       // [member][t % kEdgeSteps][halo value][edge row]; see edges.hpp
  double* windows;     // [member][window][WindowLayout::size], unless all of it is in shared memory
  PopulationView populations;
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
  double* population_series_records;
  double* trajectory_records;
  const HistogramTarget* histograms;  // one for each of the model's
};

struct OnChipLaunch {
  BatchView batch;
  Chunk chunk;
  u32 blocks_per_team;
  u32* running;         // null, or a count and then as many members, among which are all that have not stopped
  u64* mailboxes;       // two for each block of a cooperative launch, zeroed before it; see block_reducer.cuh
  u64* edge_mailboxes;  // likewise; see ghost_exchange.cuh

  static constexpr int kMaxPieceLevels = 2;  // which is enough for all tiles that fit on a chip
  u32 piece_level_count;
  PieceLevel piece_levels[kMaxPieceLevels];
  u64* piece_mailboxes;  // [team][2][reduction by population of a pass][slot of the first level], zeroed before it
};

// A mailbox has two 64-bit words for each value, rounded up to whole cache lines of 128 bytes.
GCMAP_INLINE constexpr u32 mailbox_words(u32 values) { return 16 * divide_up(values, 8); }
// A thread polls at most this many values at once, since each takes four registers.
constexpr int kMaxPolls = 4;

// The steps that one launch of a streaming kernel works on. An age is a number of steps before t, the newest of them.
//
// The update pass takes count[0] new steps. On its way it comes past older steps, and there it computes the terms of
// the deferred passes, which need the results of the launch before. With two steps for each launch:
//
//   age      5    4    3    2    1    0
//            count[2]  count[1]  count[0]
//   terms    second    first     update
//            deferred  deferred  pass
//
// A launch without new steps only finishes deferred passes. In a flow, each stage counts as a step here.
struct PassSteps {
  static constexpr int kMaxDeferredPasses = 2;

  int phase;  // the substep modulo KernelShape::phases
  int count[1 + kMaxDeferredPasses];
  int stale_steps;   // the age at which all arrays were last up to date, but at most KernelShape::oldest_store
  int stored_age;    // each block has stored its maps at the last of its times to do so that is at least this old
  int storable_age;  // the same after this launch
  int recorded;      // how many of its oldest steps have their last reduction in this launch, so that it records them
  u32 counted_ages;  // bit a says whether the update pass's histograms without a series are due at age a

  [[nodiscard]] GCMAP_INLINE int oldest_age() const { return count[0] + count[1] + count[2] - 1; }
  bool operator==(const PassSteps&) const = default;
};

// A CUDA graph fixes its kernels' arguments and is reused for every chunk, so whatever changes from one chunk to the
// next is behind a pointer.
struct StreamingLaunch {
  BatchView batch;
  const Chunk* chunk;  // the kernels of a step use only its records
  char* step_states;   // a StepState for each member; only the kernels know its layout

  u64 t;  // only for `init_step_states`: the first step that has yet to run
  PassSteps steps;
  bool ends_step;         // whether no further pass follows before the next update pass
  u32 nodes_per_block;    // only for the kernels that count histograms
  const u32* node_order;  // if not null, the node that each block of a member takes

  // A pass writes the leaves of the reduction tree, as [member][reduction][node]. For each member and reduction, `out`
  // has `out_pitch` nodes, of which this launch writes `out_count`.
  double* out;
  u64 out_count;
  u64 out_pitch;
  LevelLaunch level;  // for the kernels after the pass; a sum there is one reduction of one member
};

// One level of the pieces of all members, as [member][reduction by population of a pass][slots].
struct PieceLevelView {
  double* values;  // null for the pieces of the tiles, which are in PopulationView::leaves
  u64 slots;
};

// For the kernels that follow a streaming pass in a model with populations.
struct PopulationLaunch {
  static constexpr int kThreads = 128;

  StreamingLaunch pass;
  PieceLevelView below;
  PieceLevelView above;  // these two only for a kernel that computes a level
  PieceLevel level;
};

// One level of the tree over the windows' tiles, as [member][window][pitch] compensated sums.
struct WindowLevelView {
  double* values;  // null for the tiles, which are in BatchView::windows, and for the level above the top
  u64 pitch;
};

// For the kernels that go up or down one level of that tree. A warp takes one parent.
struct WindowLaunch {
  static constexpr int kThreads = 128;

  BatchView batch;
  u32 buffer;  // of WindowLayout
  WindowLevelView children, parents;
  u64 child_count;
  u64 parent_count;
  u64 first_parent;  // its index in its level, which may have the nodes of all ranks
  u32 fan_in;
};

struct SearchLaunch {
  BatchView batch;
  u64* is_found;  // zeroed, one for each system
};

struct CarryOverLaunch {
  BatchView batch;
  u64 t;  // at which the batch has ended
};

}  // namespace gcmap
