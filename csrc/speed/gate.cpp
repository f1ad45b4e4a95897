#include "speed/gate.hpp"

#include "speed/background.hpp"
#include "toolchain/process_table.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

struct Stopped : std::exception {};

// nvcc names its temporary files after its process, and leaves them behind when it is stopped.
void remove_files_of_nvcc(System& system, const Environment& environment, const Strings& pids) {
  const auto named = value_of(environment, "TMPDIR");
  for (const auto& pid : pids) {
    const auto start = formatted("tmpxft_{:08x}_", leading_number(pid).value_or(0));
    for (const auto& file : system.children(named.empty() ? "/tmp" : named, start)) {
      system.remove_tree(file);
    }
  }
}

}  // namespace

std::string Gate::file(const std::string& prefix) const {
  return formatted("{}_{}_{}_{}", prefix, command, process, is_held ? "held" : "running");
}

Gate Gate::of_file(const std::string& prefix, std::string_view file) {
  const auto fields = split(file.substr(prefix.size()), "_");
  return fields.size() == 3 ? Gate{fields[0], fields[1], fields[2] == "held"} : Gate{};
}

std::string digest_of_command(System& system, const Strings& argv) {
  return system.digest(join(argv, "\n"));
}

std::string open_sign(const std::string& prefix) {
  return prefix + "-open";
}

Exit run_behind_gate(System& system, const Environment& environment, const Strings& argv) {
  const auto setting = value_of(environment, kGateVariable);
  const std::string scheduler(before(setting, " "));
  const std::string prefix(after(setting, " "));
  Gate gate{digest_of_command(system, argv), owner_name(system), !system.exists(open_sign(prefix))};
  try {
    if (!has_ended(system, scheduler) && !prefix.empty()) system.create(gate.file(prefix), "");
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): the compile then runs at once
  }
  gate.is_held = true;
  const auto held = gate.file(prefix);

  // A timeout gives the compile a process group, so that all of it can be stopped.
  Invocation compile{{"/bin/sh", "-c", R"("$@")", "/bin/sh"}, environment, "", 1000 * kHour};
  append(compile.argv, argv);
  ProcessTable processes(system);
  compile.on_output = [&](std::string_view) {
    if (!system.exists(held)) return;
    processes.refresh();
    throw Stopped();
  };
  for (;;) {
    for (; system.exists(held); system.sleep(20 * kMillisecond)) {
      if (has_ended(system, scheduler)) return {1, "the build has ended\n"};
    }
    try {
      auto exit = system.run(compile);
      // As the shell would say, unless the launcher behind this gate has.
      if (exit.status == 128 + 9 && !ends_with(exit.output, "Killed\n")) exit.output += "Killed\n";
      return exit;
    } catch (const Stopped&) {
      remove_files_of_nvcc(system, environment, processes.family_of(before(gate.process, "-")));
    }
  }
}

}  // namespace torchmend
