// The commands of gcmap, as the command line gives them. Each has an `execute` that returns its exit code.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cli/devices.hpp"
#include "cli/job.hpp"
#include "run/run.hpp"

namespace gcmap::cli {

enum class Exit { done = 0, machine_failed = 1, bad_input = 2, diverged = 3, stopped = 75 };

struct RunCommand {
  std::filesystem::path input;
  std::vector<std::string> overrides;
  DeviceRequest device;
  run::RunOptions options;         // an empty `output` takes the default
  bool is_part = false;            // whether --part was given, even as 0/1
  std::optional<double> walltime;  // seconds
};

struct CheckCommand {
  RunCommand run;
  std::optional<int> ranks;
};

struct SelftestCommand {
  DeviceRequest device;
  std::filesystem::path folder = ".";
};

struct MergeCommand {
  std::vector<std::filesystem::path> parts;
  std::filesystem::path output;
  bool overwrite = false;
};

struct ModelsCommand {
  std::optional<std::string> name;
};

struct InfoCommand {
  std::filesystem::path file;
};

struct PlotCommand {
  std::vector<std::string> arguments;
};

struct HelpCommand {
  std::string text;
};

struct VersionCommand {};

// An invalid command line. Executing it throws InputError, so that only one rank prints the message.
struct UsageError {
  std::string message;
};

using Command = std::variant<RunCommand, CheckCommand, SelftestCommand, MergeCommand, ModelsCommand, InfoCommand,
                             PlotCommand, HelpCommand, VersionCommand, UsageError>;

// `words` is the command line without the program's name.
Command parse_command_line(const std::vector<std::string>& words);

// All ranks of the job execute these commands.
Exit execute(const RunCommand& command, Job& job);
Exit execute(const CheckCommand& command, Job& job);
Exit execute(const SelftestCommand& command, Job& job);

// Only one process executes these commands, without MPI.
Exit execute(const MergeCommand& command);
Exit execute(const ModelsCommand& command);
Exit execute(const InfoCommand& command);
Exit execute(const PlotCommand& command);
Exit execute(const HelpCommand& command);
Exit execute(const VersionCommand& command);
Exit execute(const UsageError& error);

}  // namespace gcmap::cli
