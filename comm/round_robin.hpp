// Shares out pieces of work that every rank enumerates in the same order.
#pragma once

namespace gcmap::comm {

// Gives the pieces to the ranks in turn. Every rank must call `is_mine` once for every piece.
class RoundRobin {
 public:
  RoundRobin(int rank, int ranks) : wait_(rank), ranks_(ranks) {}

  bool is_mine() {
    const bool mine = wait_ == 0;
    wait_ = (mine ? ranks_ : wait_) - 1;
    return mine;
  }

 private:
  int wait_;
  int ranks_;
};

}  // namespace gcmap::comm
