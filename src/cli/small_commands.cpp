// The commands that only call one function or print a text.
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/spelling.hpp"
#include "cli/commands.hpp"
#include "io/inspect.hpp"
#include "run/merge.hpp"
#include "run/signals.hpp"
#include "study/built_in.hpp"

namespace gcmap::cli {

namespace {

// Runs `work`. If it cannot open a file that the user named because of its path or its permissions, that is reported as
// invalid input and not as a failure of the machine.
void with_named_results(const std::function<void()>& work) {
  try {
    work();
  } catch (const SystemError& error) {
    if (!error.is_bad_path()) throw;
    throw InputError(error.what());
  }
}

}  // namespace

Exit execute(const MergeCommand& command) {
  run::catch_stop_signals();
  const auto end_on_signal = [] {
    if (run::stop_signal() != 0) throw MachineError("stopped on a signal; the parts are unchanged");
  };
  with_named_results([&] { run::merge_parts(command.parts, command.output, command.overwrite, end_on_signal); });
  say("merged {} into {}", counted(command.parts.size(), "part"), command.output.string());
  return Exit::done;
}

Exit execute(const ModelsCommand& command) {
  if (!command.name) {
    for (const study::BuiltInModel& model : study::built_in_models()) say("{:<14} {}", model.name, model.summary);
    return Exit::done;
  }
  const std::optional<study::BuiltInModel> model = study::find_built_in(*command.name);
  if (!model) {
    throw InputError(fmt::format("no built-in model is called '{}'\n  {}", *command.name,
                                 suggest(*command.name, study::built_in_names())));
  }
  say_line(model->text);
  return Exit::done;
}

Exit execute(const InfoCommand& command) {
  with_named_results([&] { say_line(io::describe_result(command.file)); });
  return Exit::done;
}

Exit execute(const HelpCommand& command) {
  say_line(command.text);
  return Exit::done;
}

Exit execute(const UsageError& error) { throw InputError(error.message); }

}  // namespace gcmap::cli
