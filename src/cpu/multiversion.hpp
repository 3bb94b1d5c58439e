// Compiles a routine once for each instruction set.
//
// The routine and everything that it calls are inlined into a function with a `target` attribute. Compiling whole files
// with different flags would be unsafe: of an inline function used in several files, the linker could keep the AVX-512
// copy for all callers, which would crash on other processors.
#pragma once

#include "cpu/instruction.hpp"

namespace gcmap::cpu {

#ifdef __x86_64__
template <auto kBody, class... Arguments>
[[gnu::target("avx2,fma,bmi2")]] void with_avx2(Arguments... arguments) {
  kBody(arguments...);
}

template <auto kBody, class... Arguments>
[[gnu::target("avx2,fma,bmi2,avx512f,avx512dq,avx512vl,avx512bw")]] void with_avx512(Arguments... arguments) {
  kBody(arguments...);
}
#endif

template <auto kBody>
decltype(kBody) compiled_for([[maybe_unused]] VectorWidth width) {
#ifdef __x86_64__
  if (width == VectorWidth::avx512) return with_avx512<kBody>;
  if (width == VectorWidth::avx2) return with_avx2<kBody>;
#endif
  return kBody;
}

}  // namespace gcmap::cpu
