// Estimates what a kernel needs of a multiprocessor, without compiling it: registers, shared memory and code.
#pragma once

#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

constexpr int kThreadRegisters = 255;  // the most that a thread can have
constexpr int kSchedulers = 4;         // the warp schedulers of a multiprocessor

// For each thread, if nothing is spilled.
int streaming_registers(const KernelShape& shape, const KernelProfile& profile, const Model& model);
int on_chip_registers(const KernelShape& shape, const KernelProfile& profile, const Model& model);
// How many blocks fit on a multiprocessor, if each thread has this many registers.
int blocks_with_registers(const KernelShape& shape, int registers);

// An upper bound, for a block of an on-chip kernel.
u64 static_shared_bytes(const KernelShape& shape, const KernelProfile& profile);
// The step of an on-chip kernel, in operations.
double code_size(const KernelShape& shape, const KernelProfile& profile);

}  // namespace gcmap::gpu
