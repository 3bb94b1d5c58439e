// Joins the parts of a sweep into the file that an undivided run writes.
#pragma once

#include <filesystem>
#include <functional>
#include <span>

namespace gcmap::run {

// Throws InputError, naming the parts that are missing, duplicated, unfinished or from another study. This runs in one
// process, without MPI. The merged file gets the provenance attributes of part 0. `between_pieces` is called every few
// megabytes. If it throws, no file is left behind.
void merge_parts(std::span<const std::filesystem::path> parts, const std::filesystem::path& output, bool overwrite,
                 const std::function<void()>& between_pieces);

}  // namespace gcmap::run
