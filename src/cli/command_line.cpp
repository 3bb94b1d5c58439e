// Parses the command line into a Command. This is the only file that includes CLI11.
#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cmath>

#include "base/error.hpp"
#include "base/spelling.hpp"
#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "diagnostics/registry.hpp"
#include "study/numbers.hpp"

namespace gcmap::cli {
namespace {

using Reader = std::function<void(const std::string&)>;

// Adds an option whose value is parsed by `read`. If it is given twice, the last value counts, so that a user can
// override an option in a job script.
CLI::Option* add_option(CLI::App& app, const std::string& name, const std::string& value, const std::string& help,
                        const Reader& read) {
  const auto callback = [=](const CLI::results_t& texts) {
    try {
      if (texts.back().starts_with("--")) throw InputError(fmt::format("expected {} before the next option", value));
      read(texts.back());
    } catch (const InputError& error) {
      throw InputError(fmt::format("{} '{}': {}", name.substr(name.find(',') + 1), texts.back(), error.what()));
    }
    return true;
  };
  return app.add_option(name, callback, help)->type_name(value)->take_last();
}

Reader into_path(std::filesystem::path& path) {
  return [&path](const std::string& text) {
    if (text.empty()) throw InputError("expected the name of a file");
    path = text;
  };
}

// `names` are in the order of the enumeration.
template <class Choice>
void add_choice(CLI::App& app, const std::string& name, const std::vector<std::string>& names, const std::string& help,
                Choice& choice) {
  add_option(app, name, CLI::detail::join(names, "|"), help, [names, &choice](const std::string& text) {
    const auto found = std::ranges::find(names, text);
    if (found == names.end()) throw InputError("no such choice\n  " + suggest(text, names));
    choice = Choice(found - names.begin());
  });
}

int whole_number(std::string_view text, int least, int most) {
  const std::optional<double> number = study::parse_number(text);
  if (!number || *number != std::floor(*number) || *number < least || *number > most) {
    throw InputError(fmt::format("expected a whole number from {} to {}", least, most));
  }
  return int(*number);
}

void read_part(std::string_view text, run::RunOptions& options) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) throw InputError("expected K/M, such as 0/16 for the first of 16 parts");
  const int parts = whole_number(text.substr(slash + 1), 1, 1'000'000);
  options.part = whole_number(text.substr(0, slash), 0, parts - 1);
  options.parts = parts;
}

double read_walltime(std::string_view text) {
  const std::optional<double> seconds = study::parse_duration(text);
  if (!seconds || *seconds <= 0) throw InputError("expected a time such as 90s, 30min, 2h or 1-12:00:00");
  return *seconds;
}

void add_device_options(CLI::App& app, DeviceRequest& device) {
  add_choice(app, "--device", {"auto", "gpu", "cpu"}, "auto: the GPUs, if every rank has one", device.kind);
  add_option(app, "--threads", "n", "CPU threads of each rank; default: its share of the cores",
             [&](const std::string& text) { device.threads = whole_number(text, 1, 4096); });
}

// `run` and `check` share these options, so that a command for `run` can be checked without changing it.
void add_run_options(CLI::App& app, RunCommand& run) {
  add_option(app, "INPUT", "", "The study, a TOML file", into_path(run.input))->required();
  app.add_option("OVERRIDE", run.overrides, "Entries that replace the study's, each as table.key=value")->type_name("");
  add_option(app, "-o,--output", "FILE", "Default: INPUT's name with .h5, in the working directory",
             into_path(run.options.output));
  CLI::Option* overwrite = app.add_flag("--overwrite", run.options.overwrite, "Replace FILE if it exists");
  app.add_flag("--resume", run.options.resume, "Continue from FILE's checkpoint, or start if there is none")
      ->excludes(overwrite);
  add_option(app, "--walltime", "TIME", "Stop with a checkpoint within TIME: 90s, 30min, 2h or [d-]hh:mm:ss",
             [&](const std::string& text) { run.walltime = read_walltime(text); });
  add_option(app, "--part", "K/M", "Run part K (from 0) of a sweep in M parts; default FILE: NAME.partK.h5",
             [&](const std::string& text) { read_part(text, run.options), run.is_part = true; });
  add_device_options(app, run.device);
  add_choice(app, "--kernel", {"auto", "batched", "resident", "streaming"}, "Force a GPU kernel", run.device.kernel);
  add_choice(app, "--exchange", {"auto", "nccl", "mpi"}, "Split every system over all ranks, through NCCL or MPI",
             run.device.exchange);
  app.add_flag("-q,--quiet", run.options.quiet, "Print only warnings and errors");
}

// The names of the subcommands and options of `app`.
std::vector<std::string> words_of(const CLI::App& app) {
  std::vector<std::string> words;
  for (const CLI::App* command : app.get_subcommands({})) words.push_back(command->get_name());
  for (const CLI::Option* option : app.get_options()) {
    if (option->nonpositional()) words.push_back(option->get_name());
  }
  return words;
}

class Parser {
 public:
  Parser() {
    app_.footer(help::kMain)->require_subcommand(0, 1)->allow_extras()->get_formatter()->column_width(34);
    app_.add_flag_callback(
        "--version", [this] { command_ = VersionCommand{}; }, "Print versions and GPU support");

    add_run_options(add("run", "Run a study and write its result file", help::kRun, run_), run_);

    CLI::App& check =
        add("check", "Validate a study, and print its plan, memory and output size", help::kCheck, check_);
    add_run_options(check, check_.run);
    add_option(check, "--ranks", "P", "Plan for P ranks",
               [this](const std::string& text) { check_.ranks = whole_number(text, 1, 1 << 20); });

    CLI::App& merge = add("merge", "Join the parts of a sweep into one result", help::kMerge, merge_);
    merge.add_option("PART", merge_.parts, "All the parts, in any order")->type_name("")->required();
    add_option(merge, "-o,--output", "FILE", "The result", into_path(merge_.output))->required();
    merge.add_flag("--overwrite", merge_.overwrite, "Replace FILE if it exists");

    add_option(add("models", "List the built-in models, or print one", help::kModels, models_), "NAME", "",
               "The model to print", [this](const std::string& text) { models_.name = text; });

    add_option(add("info", "Show what a result holds, and how far it got", help::kInfo, info_), "FILE", "", "A result",
               into_path(info_.file))
        ->required();

    app_.add_subcommand("plot", "Plot a result, in a way chosen from its contents");

    CLI::App& selftest =
        add("selftest", "Test this machine with runs whose exact results are known", help::kSelftest, selftest_);
    add_device_options(selftest, selftest_.device);
    add_option(selftest, "--folder", "DIR", "Where to test parallel writes; default: the working directory",
               into_path(selftest_.folder));
  }

  Command parse(const std::vector<std::string>& words) {
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::CallForHelp&) {
      return HelpCommand{app_.help()};
    } catch (const CLI::ParseError& error) {
      reject_unknown_word();
      return UsageError{fmt::format("{}\n  See `{} --help`.", error.what(), name_of_command())};
    }
    reject_unknown_word();
    return command_ ? *command_ : UsageError{"no command was given\n" + app_.help()};
  }

 private:
  template <class Kind>
  CLI::App& add(const std::string& name, const std::string& summary, const char* examples, const Kind& filled) {
    return *app_.add_subcommand(name, summary)->footer(examples)->callback([this, &filled] { command_ = filled; });
  }

  [[nodiscard]] const CLI::App& chosen() const {
    return app_.get_subcommands().empty() ? app_ : *app_.get_subcommands().front();
  }

  [[nodiscard]] std::string name_of_command() const {
    return &chosen() == &app_ ? "gcmap" : "gcmap " + chosen().get_name();
  }

  void reject_unknown_word() const {
    std::vector<std::string> unknown = app_.remaining(/*recurse=*/true);
    std::erase(unknown, "--");
    if (unknown.empty()) return;
    const std::string& word = unknown.front();
    if (&chosen() != &app_ && !app_.remaining().empty()) {
      throw InputError(fmt::format("the command comes first: `{} {} ...`", name_of_command(), word));
    }
    if (&chosen() != &app_ && !word.starts_with('-')) {
      throw InputError(fmt::format("'{}' is one argument too many\n  See `{} --help`.", word, name_of_command()));
    }
    if (word.ends_with(".toml")) throw InputError(fmt::format("no command was given\n  Try `gcmap run {}`.", word));
    throw InputError(fmt::format("`{}` does not accept '{}'\n  {}", name_of_command(), word, hint_for_word(word)));
  }

  // If the word is a key of the study or an option of another command, the hint says so. Otherwise it is taken as a
  // typo.
  [[nodiscard]] std::string hint_for_word(const std::string& word) const {
    const std::string option = word.substr(0, word.find('='));
    const std::vector<std::string> known = words_of(chosen());
    const std::string key = option.substr(std::min(option.find_first_not_of('-'), option.size()));
    const auto tables = diagnostics::schema().tables_with_key(key);
    if (!tables.empty() && chosen().get_option_no_throw("OVERRIDE") != nullptr) {
      std::string overrides;
      for (const std::string_view table : tables)
        overrides += fmt::format("{}{}.{}=VALUE", overrides.empty() ? "" : " or ", table, key);
      return "it is a key of the study: write " + overrides;
    }
    for (const CLI::App* command : app_.get_subcommands({})) {
      if (std::ranges::count(words_of(*command), option) != 0)
        return fmt::format("it is an option of `gcmap {}`; here, {}", command->get_name(), list_choices(known));
    }
    return suggest(option, known);
  }

  CLI::App app_{"A cluster solver for globally coupled maps.", "gcmap"};
  std::optional<Command> command_;
  RunCommand run_;
  CheckCommand check_;
  MergeCommand merge_;
  ModelsCommand models_;
  InfoCommand info_;
  SelftestCommand selftest_;
};

}  // namespace

Command parse_command_line(const std::vector<std::string>& words) {
  if (!words.empty() && words.front() == "help") {
    return words.size() > 1 ? parse_command_line({words[1], "--help"}) : parse_command_line({"--help"});
  }
  if (!words.empty() && words.front() == "plot") return PlotCommand{{words.begin() + 1, words.end()}};
  try {
    return Parser().parse(words);
  } catch (const InputError& error) {
    return UsageError{error.what()};
  }
}

}  // namespace gcmap::cli
