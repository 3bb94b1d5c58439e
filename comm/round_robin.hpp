// Distributes work items that every rank enumerates in the same order, without communication.
#pragma once

namespace gcmap::comm {

// Assigns item k to rank k mod `ranks`. Every rank must call `is_mine` exactly once for every item.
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
