// Looks into a result file, finished or not. Needs no MPI. Throws InputError for a file that is no result.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gcmap::io {

// Lines, each with its newline: where it came from, how far it got, its study, its datasets and its statistics.
std::string describe_result(const std::filesystem::path& file);

// All the values of a dataset, row-major.
std::vector<double> read_dataset(const std::filesystem::path& file, const std::string& name);

// "HDF5 1.10.8"
std::string hdf5_version();

}  // namespace gcmap::io
