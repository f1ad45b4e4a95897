#include "toolchain/search_path.hpp"

#include "toolchain/compilers.hpp"
#include "toolchain/flat_options.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

std::optional<SearchPath> parse_listing(const Exit& exit) {
  if (exit.status != 0 || !contains(exit.output, "End of search list.")) return std::nullopt;
  SearchPath found;
  bool is_in_list = false;
  for (const auto& line : split(exit.output, "\n")) {
    if (ends_with(line, "search starts here:") || line == "End of search list.") {
      is_in_list = starts_with(line, "#");
    } else if (is_in_list) {
      add_once(found.folders, path::join(line.substr(1), ""));
    } else if (starts_with(line, "ignoring ") && ends_with(line, "\"")) {
      const auto quoted = after(line, "\"");
      add_once(found.ignored, path::join(quoted.substr(0, quoted.size() - 1), ""));
    } else if (starts_with(line, " /")) {
      add_once(found.tools, std::string(before(line.substr(1), " ")));
    } else {
      for (const auto* label : {"COLLECT_GCC=", "Reading specs from ", "Configuration file: "}) {
        if (starts_with(line, label)) add_once(found.tools, std::string(after(line, label)));
      }
    }
  }
  return found;
}

}  // namespace

bool names_input(const Step& step, const Option& option) {
  const auto& copies = step.porting.copies;
  return option.name.empty() && (has(step.inputs, option.value) ||
                                 (!copies.empty() && option.value == copies.front().copy));
}

Step without_files(Step step) {
  step.edit([&](const Option& option) -> std::optional<Strings> {
    if (names_input(step, option)) return Strings{};
    return std::nullopt;
  });
  step.remove(
      {"-c", "-o", "-MD", "-MMD", "-MP", "-MF", "-MT", "--generate-dependencies-with-compile"});
  return step;
}

Strings command_without_files(Step step) {
  step = without_files(std::move(step));
  auto words = texts_of(step.command);
  if (program_index(step.command) > 0 && ends_with(words.front(), "ccache"))
    words.erase(words.begin());
  if (contains(words.front(), "=") && program_index(step.command) > 0)
    words.insert(words.begin(), "env");
  return words;
}

std::optional<SearchPath> ask_search_path(Machine& machine, const Plan& plan, const Step& step) {
  // What differs between extensions is left out, so that one answer serves them all.
  auto generic = step;
  generic.remove({"-D", "-U", "-include", "-imacros", "-gencode", "-arch", "-code"});
  Probe probe{command_without_files(generic), "torchmend_probe.txt"};
  if (contains(probe.argv.front(), "/")) {
    probe.argv.front() = path::join(plan.directory, probe.argv.front());
  }
  append(probe.argv, driver_of(step).host_prefix);
  append(probe.argv, {"-v", "-x", compiles_as_c(step) ? "c" : driver_of(step).language});
  append(probe.argv, {"-E", "/dev/null", "-o", "/dev/null"});
  probe.environment = plan.environment;
  probe.directory = plan.directory;
  probe.depends_on = {machine.program_identity(step.program(), plan.directory),
                      machine.program_identity(host_compiler_of(machine, step), plan.directory)};
  for (const auto& file : files_named_in_flags(machine, plan, generic)) {
    probe.depends_on.push_back(machine.system.signature(path::join(plan.directory, file)));
  }
  for (const auto& name : compiler_wrapper(machine, plan, step).variables)
    probe.depends_on.push_back(machine.context.variable(name));
  probe.depends_on.push_back(machine.context.variable("PATH"));
  return parse_listing(machine.ask(probe));
}

SearchPath search_path_in_flags(Machine& machine, const Plan& plan, const Step& step) {
  const auto options = flat_options(machine, plan, step);
  auto named = values_of(options, {"-iquote", "-I", "-isystem", "-idirafter"});
  for (const auto* variable : {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"}) {
    append(named, split(machine.context.variable(variable), ":"));
  }
  SearchPath found;
  for (const auto& folder : named) add_once(found.ignored, path::join(folder, ""));
  return found;
}

Strings builtin_include_folders(Machine& machine, const Step& step) {
  Probe probe{{host_compiler_of(machine, step), "-v", "-x", "c++", "-E", "/dev/null"}};
  for (const auto& option : step.options()) {
    if (starts_with_any(option.name, {"-stdlib=", "--gcc-"})) probe.argv.push_back(option.name);
  }
  probe.environment = {{"CPATH", ""}, {"CPLUS_INCLUDE_PATH", ""}};
  return parse_listing(machine.ask(probe)).value_or(SearchPath{}).folders;
}

}  // namespace torchmend
