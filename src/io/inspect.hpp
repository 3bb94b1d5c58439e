// Inspects a result file, which need not be complete. This does not need MPI. Throws InputError for a file that is not
// a gcmap result.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gcmap::io {

// The text of `gcmap info`, ending in a newline: the result's progress, provenance, study, datasets and statistics.
std::string describe_result(const std::filesystem::path& file);

// All values of a dataset, in row-major order.
std::vector<double> read_dataset(const std::filesystem::path& file, const std::string& name);

// Returns a text such as "HDF5 1.10.8".
std::string hdf5_version();

}  // namespace gcmap::io
