// Chooses fixes for a missing ninja, and for conda's old linker.

#include "repair/choosers.hpp"
#include "util/path.hpp"

namespace torchmend {

Choice use_installed_ninja(const Case& problem) {
  auto& machine = problem.machine;
  const auto& python = machine.context.python;
  Strings places = machine.context.ninja_folders;
  places.push_back(path::parent(python.executable));
  for (const auto& prefix : machine.environment_prefixes()) {
    places.push_back(path::join(prefix, "bin"));
  }
  append(places, {path::join(machine.context.variable("HOME"), ".local/bin"), "/usr/bin"});
  for (const auto& place : places) {
    for (const auto* name : {"ninja", "ninja-build"}) {
      const auto ninja = path::join(place, name);
      if (ninja == problem.plan.ninja || machine.ask({{ninja, "--version"}}).status != 0) continue;
      return {Fix{UseNinja{ninja}}};
    }
  }
  return {std::nullopt, InstallPythonPackage{"ninja"}};
}

// conda's Python links with an old ld of its own, which cannot read a newer system's files.
Choice use_system_linker(const Case& problem) {
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    if (step.kind != StepKind::link) continue;
    step.edit([](const Option& option) -> std::optional<Strings> {
      if (option.name == "-B" && path::name(option.value) == "compiler_compat") return Strings{};
      return std::nullopt;
    });
  }
  return editing(problem.plan, plan,
                 "linked with the compiler's own linker instead of conda's compiler_compat",
                 "export LDSHARED='c++ -shared' LDCXXSHARED='c++ -shared'");
}

}  // namespace torchmend
