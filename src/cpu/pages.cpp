#include "cpu/pages.hpp"

#include <sys/mman.h>

#include <string>

#include "base/error.hpp"

namespace gcmap::cpu {

Pages::Pages(size_t bytes) : start_(nullptr, Unmap{bytes}) {
  if (bytes == 0) return;
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw MachineError("out of memory: cannot allocate " + std::to_string(bytes) + " bytes");
  start_.reset(start);
  madvise(start, bytes, MADV_HUGEPAGE);
}

void Pages::Unmap::operator()(void* start) const { munmap(start, bytes); }

}  // namespace gcmap::cpu
