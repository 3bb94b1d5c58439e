// Distributes work items that every rank enumerates in the same order, without communication.
#pragma once

namespace gcmap::comm {

// Assigns item k to rank k mod `ranks`. Every rank must call `is_mine` exactly once for every item.
class RoundRobin {
 public:
  RoundRobin(int rank, int ranks) : items_until_mine_(rank), ranks_(ranks) {}

  bool is_mine() {
    const bool mine = items_until_mine_ == 0;
    items_until_mine_ = (mine ? ranks_ : items_until_mine_) - 1;
    return mine;
  }

 private:
  int items_until_mine_;
  int ranks_;
};

}  // namespace gcmap::comm
