// The limits on the size of a study. docs/input.md lists them.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap::study::limits {

constexpr u64 kFileBytes = u64{1} << 20;
constexpr u64 kEntries = 1024;  // in one table
constexpr int kNesting = 16;    // open brackets, and dots in a key
constexpr u64 kNameLength = 64;
constexpr u64 kModelChain = 8;  // models in a chain, each naming the next
constexpr u64 kMaps = u64{1} << 48;
constexpr u64 kSteps = u64{1} << 53;  // so that every t is exactly representable as a double
constexpr u64 kAxes = 16;
constexpr u64 kAxisLength = 1'000'000;
constexpr u64 kPoints = u64{1} << 24;
constexpr u64 kListedTimes = 1'000'000;  // src/python takes a longer time axis to be evenly spaced
constexpr u64 kSystems = u64{1} << 32;
constexpr u64 kBins = u64{1} << 20;
constexpr u64 kExponents = 4096;
constexpr u64 kClusterSizes = u64{1} << 20;
constexpr u64 kDelay = u64{1} << 20;
constexpr u64 kDelayPoints = kAxisLength;    // combinations of the swept values on which one delay depends
constexpr u64 kRadiusPoints = u64{1} << 26;  // likewise for the radius of a window, together with N
constexpr u32 kReductionsInStart = 15;       // in a row, each using the result of the one before
constexpr int kShift = 32;
constexpr u64 kPopulations = 4096;
constexpr u64 kMatrixEntries = u64{1} << 28;  // of one matrix, over all points of the sweep on which it depends
constexpr u64 kLookahead = 16;
constexpr u64 kMoments = 64;  // from which lookahead predicts the fields
constexpr u64 kMomentDegree = u64{1} << 16;
constexpr u64 kOperations = 4096;   // in a model: compiling that many for a GPU takes minutes
constexpr int kFormulaDepth = 512;  // nesting depth of a formula, with named formulas substituted

}  // namespace gcmap::study::limits
