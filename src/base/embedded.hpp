// Files that the build copies into the program, so that an installed gcmap needs nothing from the checkout.
#pragma once

#include <span>
#include <string_view>

namespace gcmap {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;  // both this and `name` are null-terminated
};

std::span<const EmbeddedFile> model_files();   // inputs/models/*.toml
std::span<const EmbeddedFile> kernel_files();  // kernels/**

}  // namespace gcmap
