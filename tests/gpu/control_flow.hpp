// Finds loops with several entries in the compiler's intermediate code, PTX. With one, ptxas 13.0 may fail to
// reconverge a warp before its shuffles, which gives wrong sums for a few models and shapes only.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <string>

namespace gcmap {

// For each basic block that can be reached, the blocks that lead to it. A function's first block has none.
inline std::map<std::string, std::set<std::string>> predecessors_in(const std::string& ptx) {
  std::map<std::string, std::set<std::string>> predecessors;
  std::istringstream lines(ptx);
  std::string block;  // empty after a jump
  for (std::string line; std::getline(lines, line);) {
    line.erase(0, line.find_first_not_of(" \t"));
    const size_t label = line.find("$L__BB");
    const bool is_conditional = line.starts_with('@');
    if (line.find(".entry ") != std::string::npos || line.find(".func ") != std::string::npos) block = line;
    if (!is_conditional && (line.starts_with("ret;") || line.starts_with("exit;"))) block.clear();
    if (label == std::string::npos) continue;
    const std::string target = line.substr(label, line.find_first_of(":;,", label) - label);
    if (!block.empty()) predecessors[target].insert(block);
    if (label == 0) block = target;
    if (label > 0 && !is_conditional) block.clear();
  }
  return predecessors;
}

// Merges each block that has a single predecessor into that one. Only loops with several entries then leave any
// (Hecht and Ullman's test of reducibility).
inline bool has_loop_with_several_entries(const std::string& ptx) {
  auto predecessors = predecessors_in(ptx);
  const auto has_at_most_one = [](auto& entry) { return entry.second.size() - entry.second.count(entry.first) <= 1; };
  for (auto merged = predecessors.begin();
       (merged = std::ranges::find_if(predecessors, has_at_most_one)) != predecessors.end();) {
    auto removed = predecessors.extract(merged);
    removed.mapped().erase(removed.key());
    for (auto& [block, before] : predecessors) {
      if (before.erase(removed.key()) > 0) before.insert(removed.mapped().begin(), removed.mapped().end());
    }
  }
  return !predecessors.empty();
}

}  // namespace gcmap
