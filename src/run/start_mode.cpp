#include "run/start_mode.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "io/checkpoint.hpp"
#include "io/input_files.hpp"
#include "run/checkpoints.hpp"

namespace gcmap::run {
namespace {

namespace fs = std::filesystem;

// Open MPI copies the path into a buffer of 256 bytes. With the suffixes that checkpoints and Open MPI itself append, a
// longer path would overflow that buffer.
constexpr size_t kLongestSharedPath = 200;

// The reason why this run cannot continue the one that wrote `header`, or "" if it can.
std::string difference(const io::ResultLayout& layout, const std::string& input_hashes,
                       const io::ResultHeader& header) {
  const Study& study = layout.study();
  if (const std::string key = incompatible_key(study.text, header.input); !key.empty()) return key + " differs";
  if (header.part != layout.part() || header.parts != layout.parts()) {
    return header.parts == 1 ? "it holds the whole study, and --part asks for a part"
                             : fmt::format("it holds --part {}/{}", header.part, header.parts);
  }
  if (study.continuation && header.last_t != study.last_t()) {
    return fmt::format(
        "run.steps is {} in that file, and a continuation cannot be lengthened, because each point began where the one "
        "before ended",
        format_count(header.last_t - study.transient));
  }
  if (header.last_t > study.last_t()) {
    return fmt::format("run.steps is {} in that file, and may only grow",
                       format_count(header.last_t - study.transient));
  }
  if (header.input_hashes != input_hashes) {
    const size_t at = std::ranges::mismatch(input_hashes, header.input_hashes).in1 - input_hashes.begin();
    const size_t line = input_hashes.rfind('\n', at) + 1;
    return fmt::format("the values that {} reads from its file have changed",
                       input_hashes.substr(line, input_hashes.find(' ', line) - line));
  }
  return "";
}

void require_resume_or_overwrite(const RunOptions& options) {
  if (options.resume || options.overwrite || !fs::exists(options.output)) return;
  throw InputError(fmt::format(
      "{} exists\n  Add --resume to continue it or --overwrite to replace it, or give another file with -o.",
      options.output.string()));
}

StartMode start_mode_from_files(const io::ResultLayout& layout, const RunOptions& options,
                                const std::string& input_hashes) {
  const std::string name = options.output.string();
  require_resume_or_overwrite(options);
  if (!options.resume || !fs::exists(options.output)) return StartMode::fresh;
  const io::ResultHeader header = io::read_header(options.output);
  if (const std::string why = difference(layout, input_hashes, header); !why.empty()) {
    throw InputError(
        fmt::format("cannot resume {}: {}\n  Only [checkpoint] may change{}. For a new run, give another "
                    "file with -o, or --overwrite in place of --resume.",
                    name, why, layout.study().continuation ? "" : ", and run.steps may grow"));
  }
  if (header.last_t < layout.study().last_t()) return StartMode::lengthened;
  return header.complete ? StartMode::complete : StartMode::resumed;
}

// Whether --resume finds a complete result with at least as many steps. The run then writes nothing: either there is
// nothing to do, or the result is from another study and is refused.
bool is_finished(const Study& study, const RunOptions& options) {
  if (!options.resume || !fs::is_regular_file(options.output)) return false;
  const io::ResultHeader header = io::read_header(options.output);
  return header.complete && header.last_t >= study.last_t();
}

// A fresh run cannot use the checkpoints that it finds. Without --overwrite they are renamed and not removed, because
// they may belong to a result that the user has moved.
void clear_checkpoints(const RunOptions& options) {
  const io::CheckpointPaths paths(options.output);
  if (options.overwrite) return paths.remove();
  for (const fs::path& path : {paths.latest, paths.previous}) {
    if (!fs::exists(path)) continue;
    warn("{} belongs to a result that is no longer there. It is kept as {}", path.string(),
         io::rename_with_suffix(path, ".orphaned").string());
  }
}

}  // namespace

void check_output(const diagnostics::PreparedStudy& prepared, const RunOptions& options) {
  const Study& study = prepared.study;
  static_cast<void>(io::ResultLayout(study, prepared.model, prepared.datasets, options.part, options.parts).bytes());
  io::refuse_to_replace_study(options.output);
  io::InputFiles::refuse_as_output(study, options.output);
  if (is_finished(study, options)) return;
  const io::ResultLock lock(options.output);
  require_resume_or_overwrite(options);
}

StartMode choose_start_mode(const io::ResultLayout& layout, const RunOptions& options, const std::string& input_hashes,
                            const comm::World& world, std::optional<io::ResultLock>& lock) {
  u64 start_mode = 0;
  world.on_first_rank([&] {
    if (world.size() > 1 && options.output.native().size() > kLongestSharedPath) {
      throw InputError(
          fmt::format("the path of the result is too long for MPI-IO, which allows {} bytes\n"
                      "  Start the job in that folder, and give -o the name alone.",
                      kLongestSharedPath));
    }
    if (is_finished(layout.study(), options) &&
        start_mode_from_files(layout, options, input_hashes) == StartMode::complete) {
      start_mode = u64(StartMode::complete);
    } else {
      lock.emplace(options.output);
      start_mode = u64(start_mode_from_files(layout, options, input_hashes));
    }
  });
  world.max({&start_mode, 1});
  return StartMode(start_mode);
}

void check_not_copied_over(const fs::path& result, const io::ResultLayout& layout, const std::string& input_hashes) {
  try {
    const io::ResultHeader header = io::read_header(result);
    if (header.last_t == layout.study().last_t() && difference(layout, input_hashes, header).empty()) return;
  } catch (const InputError& error) {
    warn("{}", error.what());
  }
  throw MachineError(
      fmt::format("another file was copied onto {} while this job was writing it, so it holds parts of both\n"
                  "  Run the study again with --overwrite.",
                  result.string()));
}

void publish_new_result(StartMode start_mode, const io::ResultLayout& layout, const RunOptions& options,
                        const std::string& input_hashes, const comm::World& world,
                        std::optional<io::ResultLock>& lock) {
  const fs::path path = io::PendingFile::path_for(options.output);
  std::optional<io::PendingFile> pending;
  world.on_first_rank([&] {
    lock.value().check_name();
    pending.emplace(options.output, layout.bytes());
    io::create_result(path, layout, input_hashes, {options.provenance.begin(), options.provenance.end()});
    pending->reserve();
  });

  io::ResultFile file(io::h5::File::update(path, &world), layout);
  const comm::RoundRobin round_robin(world.rank(), world.size());
  world.collective_try([&] {
    file.write_coordinates(round_robin);
    file.prefill(round_robin);
  });
  if (start_mode == StartMode::lengthened) {
    file.sync();  // otherwise another rank's fill values could overwrite a copied record
    world.collective_try([&] { file.copy_records(options.output, round_robin); });
  }
  file.close();

  world.barrier();
  world.on_first_rank([&] {
    lock.value().check_name();
    if (start_mode == StartMode::fresh) clear_checkpoints(options);
    lock.value().publish(pending.value());
  });
}

}  // namespace gcmap::run
