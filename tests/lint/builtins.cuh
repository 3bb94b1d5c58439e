// Declares NVRTC's built-in names, so that clang-tidy can parse the kernels without CUDA's headers.
#pragma once

#define __CUDACC_RTC__
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)

struct Dimensions {
  unsigned x;
};
struct alignas(16) double2 {
  double x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
extern const __device__ Dimensions threadIdx, blockIdx, blockDim, gridDim;

// This has the effect of NVRTC's option -default-device.
#pragma clang force_cuda_host_device begin
double fma(double, double, double), fabs(double), sqrt(double), floor(double), rint(double), ldexp(double, int);
float fmaf(float, float, float), fabsf(float), sqrtf(float), floorf(float), rintf(float);
long long __double_as_longlong(double);
double __longlong_as_double(unsigned long), __hiloint2double(int, int);
int __double2hiint(double), __double2loint(double), __clzll(unsigned long), __ffs(unsigned), __popc(unsigned);
unsigned __float_as_uint(float), __match_any_sync(unsigned, int), __ballot_sync(unsigned, bool);
float __uint_as_float(unsigned), __int_as_float(int);
bool __any_sync(unsigned, bool);
int __syncthreads_or(int);
unsigned atomicAdd(unsigned*, unsigned);
void __syncwarp(), __threadfence(), atomicAdd(unsigned long long*, unsigned long long);
unsigned long __cvta_generic_to_shared(const void*), __umul64hi(unsigned long, unsigned long);
template <class T>
T min(T, T);
template <class T>
T max(T, T);
template <class T>
T __shfl_sync(unsigned, T, int, int width = 32);
template <class T>
T __shfl_xor_sync(unsigned, T, int);
template <class T>
T __shfl_up_sync(unsigned, T, int);
double __ldg(const double*);
#pragma clang force_cuda_host_device end
