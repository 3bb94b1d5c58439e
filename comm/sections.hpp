// Finishes reductions across ranks, with a short message and with the same bits for any number of ranks.
//
// Rank 0 has the largest share of the subtrees (see partition.hpp). The top nodes are the largest nodes of the
// reduction tree that would fit into that share. A section is a largest node, up to that size, whose subtrees all
// belong to one rank. Each rank reduces its own sections, of which it has at most 11. All ranks then get a message with
// the roots of all sections, and each combines them up to the root of the whole tree by itself.
//
// The order of the message makes that easy. A top node is either one section, or has the end of one rank's share and
// the beginning of the next. Its sections then double in size from that boundary outwards, so that each is the sibling
// of all smaller ones together:
//
//   subtree   0  1  2  3  4  5  6  7  8
//   rank      0  0  0  0  0  1  1  1  1
//   section  [    d     ][a][b][ c  ][e]      the top nodes are d, (a + b) + c, and e
//
// So the message lists the sections of each top node from the smallest up, and they are combined from left to right.
#pragma once

#include <span>
#include <vector>

#include "comm/world.hpp"
#include "kernels/shared/reduction.hpp"

namespace gcmap::comm {

constexpr u64 kMaxSectionsPerRank = 11;

struct Section {
  Range tiles;   // counted from its rank's first
  u64 slot = 0;  // its place in the message
};

class Sections {
 public:
  Sections(const Partition& partition, int rank);

  [[nodiscard]] const std::vector<Section>& own() const { return own_; }  // in the order of their tiles
  [[nodiscard]] u64 slots() const { return first_slots_.back(); }         // the sections of all ranks
  [[nodiscard]] u64 top_nodes() const { return first_slots_.size() - 1; }
  // The first slot of each top node, and then `slots()`.
  [[nodiscard]] const std::vector<u32>& first_slots() const { return first_slots_; }

  // Turns a complete message, which is [slot][reduction], into the root of each reduction.
  void reduce(std::vector<double>& message, std::span<const Combine> kinds) const;

 private:
  std::vector<Section> own_;
  std::vector<u32> first_slots_;
};

// Completes a message on every rank. Each entry must be +0 on all ranks but the one that owns it. The allreduce adds
// the entries' bits as integers, so nothing is rounded. The GPUs do the same through NCCL. Collective.
void merge_sections(const World& world, std::span<double> message);

}  // namespace gcmap::comm
