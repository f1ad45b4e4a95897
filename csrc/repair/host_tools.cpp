// Repairs for a missing ninja, for conda's old linker, and for missing Python headers.

#include "repair/repairs.hpp"
#include "toolchain/advice.hpp"
#include "toolchain/private_toolchains.hpp"
#include "util/path.hpp"

namespace torchmend {

MaybeRemedy use_installed_ninja(const Case& problem) {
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
      auto plan = problem.plan;
      plan.ninja = ninja;
      return remedy_for(problem, plan, "used " + ninja, prepending("PATH", place));
    }
  }
  problem.diagnostic().help = advise_python_package(machine, "ninja");
  return std::nullopt;
}

// conda's Python links with an old ld of its own, which cannot read a newer system's files.
MaybeRemedy use_system_linker(const Case& problem) {
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    if (step.kind != StepKind::link) continue;
    step.edit([](const Option& option) -> std::optional<Strings> {
      if (option.name == "-B" && path::name(option.value) == "compiler_compat") return Strings{};
      return std::nullopt;
    });
  }
  if (plan.steps == problem.plan.steps) return std::nullopt;
  return remedy_for(problem, plan,
                    "linked with the compiler's own linker instead of conda's compiler_compat",
                    "export LDSHARED='c++ -shared' LDCXXSHARED='c++ -shared'");
}

MaybeRemedy add_python_headers(const Case& problem) {
  auto& machine = problem.machine;
  const auto folder = private_python_headers(machine);
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    if (folder.empty() || !step.compiles()) continue;
    if (!has(values_of(step.options(), {"-isystem"}), folder)) step.add({"-isystem", folder});
  }
  if (plan.steps == problem.plan.steps) {
    append(problem.diagnostic().notes, notes_on_private_toolchains(machine, Tool::python_headers));
    problem.diagnostic().help = advise_python_headers(machine);
    return std::nullopt;
  }
  append(plan.relies_on, {path::join(folder, "Python.h"), machine.context.python.include});
  return remedy_for(problem, plan, "added the headers in " + folder, prepending("CPATH", folder));
}

}  // namespace torchmend
