#include "gpu/qr_source.hpp"

#include <fmt/format.h>

#include "gpu/function_writer.hpp"

namespace gcmap::gpu {
namespace {

KernelSource tangent_source(const Model& model, std::string_view file, const BlockQrShape& block = {}) {
  return {.main = fmt::format("#include \"kernels/qr/{}.cuh\"\n", file),
          .shape = fmt::format(R"(#pragma once
#include "kernels/definitions.cuh"
#include "kernels/shared/qr_launch.hpp"
namespace gcmap::kernels {{
using Real = {};
constexpr int kVectors = {};
constexpr int kVariables = {};
constexpr int kThreads = {};
constexpr int kBlocksPerProcessor = {};
constexpr qr::Shape kShape{{kVectors}};
}}
)",
                               type_of(model.precision), model.copies, model.tangent.value().arrays.size(),
                               block.threads, block.blocks_per_processor)};
}

}  // namespace

KernelSource qr_source(const Model& model, const std::optional<BlockQrShape>& in_block) {
  if (in_block) return tangent_source(model, "in_block", *in_block);
  return tangent_source(model, qr::Shape{int(model.copies)}.is_one_square() ? "few_vectors" : "many_vectors");
}

KernelSource localisation_source(const Model& model) { return tangent_source(model, "localisation"); }

}  // namespace gcmap::gpu
