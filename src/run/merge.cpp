#include "run/merge.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "diagnostics/prepared_study.hpp"
#include "io/input_files.hpp"
#include "io/inspect.hpp"
#include "io/result.hpp"
#include "io/result_lock.hpp"

namespace gcmap::run {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxProblemsListed = 20;

// The reason why the two headers are not from parts of the same run, or "" if they are.
std::string mismatch(const io::ResultHeader& header, const io::ResultHeader& first) {
  if (header.parts != first.parts) return fmt::format("it is one of {} parts, not {}", header.parts, first.parts);
  for (const std::string& key : study::differing_keys(header.input, first.input)) {
    if (!key.starts_with("checkpoint")) return key + " differs";
  }
  return header.input_hashes == first.input_hashes ? "" : "the values that it read from a file differ";
}

// The files in the order of their parts.
std::vector<fs::path> sort_parts(std::span<const fs::path> files) {
  const io::ResultHeader first = io::read_header(files.front());
  std::vector<fs::path> sorted(first.parts);
  std::vector<std::string> problems;
  for (const fs::path& file : files) {
    const io::ResultHeader header = io::read_header(file);
    if (const std::string why = mismatch(header, first); !why.empty()) {
      problems.push_back(fmt::format("{} is from another study than {}: {}", file.string(), files[0].string(), why));
      continue;
    }
    if (!header.complete) problems.push_back(file.string() + " is unfinished; run it again with --resume");
    if (const fs::path other = std::exchange(sorted.at(header.part), file); !other.empty()) {
      problems.push_back(fmt::format("part {} was given twice: {} and {}", header.part, other.string(), file.string()));
    }
  }
  for (u64 part = 0; part < first.parts; ++part) {
    if (sorted[part].empty()) problems.push_back(fmt::format("part {} of {} is missing", part, first.parts));
  }
  if (problems.empty()) return sorted;

  std::string message = "cannot merge:";
  for (size_t k = 0; k < std::min(problems.size(), kMaxProblemsListed); ++k) message += "\n  " + problems[k];
  if (problems.size() > kMaxProblemsListed)
    message += fmt::format("\n  and {} more", problems.size() - kMaxProblemsListed);
  throw InputError(message);
}

void check_output(const Study& study, std::span<const fs::path> parts, const fs::path& output, bool overwrite) {
  if (!fs::exists(output)) return;
  io::refuse_to_replace_study(output);
  io::InputFiles::refuse_as_output(study, output);
  if (std::ranges::any_of(parts, [&](const fs::path& part) { return fs::equivalent(part, output); })) {
    throw InputError(fmt::format("{} is one of the parts; give another file with -o", output.string()));
  }
  if (!overwrite) throw InputError(fmt::format("{} exists; add --overwrite to replace it", output.string()));
}

}  // namespace

void merge_parts(std::span<const fs::path> parts, const fs::path& output, bool overwrite,
                 const std::function<void()>& between_pieces) {
  const std::vector<fs::path> sorted = sort_parts(parts);
  const io::ResultHeader header = io::read_header(sorted[0]);
  // The input files need no longer exist. Each part has the values of [points]. Those of a matrix do not affect the
  // layout of the result, and the hashes have shown that all parts used the same, so ones stand in for them.
  const auto read_values = [&](const study::Entry& entry, std::optional<u64> matrix_size) {
    return matrix_size ? std::vector(*matrix_size * *matrix_size, 1.0) : io::read_dataset(sorted[0], entry.name);
  };
  const diagnostics::PreparedStudy prepared(
      study::parse_study(diagnostics::schema(), header.input, sorted[0], {}, read_values));
  const fs::path target = io::follow_links(output);
  io::ResultLock lock(target);
  check_output(prepared.study, parts, target, overwrite);

  const io::ResultLayout layout(prepared.study, prepared.model, prepared.datasets, 0, 1);
  const io::PendingFile pending(target, layout.bytes());
  io::create_result(pending.path(), layout, header.input_hashes, io::h5::File::read(sorted[0]).attributes());
  pending.reserve();

  io::ResultFile merged(io::h5::File::update(pending.path()), layout);
  merged.write_coordinates({0, 1});
  io::Timings timings;
  for (u64 part = 0; part < sorted.size(); ++part) {
    const io::ResultLayout part_layout(prepared.study, prepared.model, prepared.datasets, part, sorted.size());
    io::h5::File file = io::h5::File::read(sorted[part]);
    timings += io::read_timings(file);
    merged.copy_part(io::ResultFile(std::move(file), part_layout), between_pieces);
  }
  merged.close();
  io::update_result_status(pending.path(), timings, true);
  lock.publish(pending);
}

}  // namespace gcmap::run
