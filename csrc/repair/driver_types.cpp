// Gives back the plain names of the driver's function types, such as PFN_cuTensorMapEncodeTiled.
// Before CUDA 13 each was a macro for a name with a version, and those names are still there.

#include "repair/choosers.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// The names with a version that the toolkit declares for `type`.
Strings versions_of(System& system, const std::string& include, const std::string& type) {
  Strings names;
  for (const auto& file : system.children(include, "cuda")) {
    if (!ends_with(file, "Typedefs.h")) continue;
    const auto text = system.read(file).value_or("");
    // What follows that macro is declared only while NVIDIA builds the driver.
    for (const auto& word : split(before(text, "__CUDA_API_VERSION_INTERNAL"), " *()\n")) {
      const auto version = starts_with(word, type + "_v") ? word.substr(type.size() + 2) : "";
      if (version.size() >= 4 && std::all_of(version.begin(), version.end(), is_digit)) {
        add_once(names, word);
      }
    }
  }
  return names;
}

}  // namespace

Choice name_driver_types(const Case& problem) {
  const auto* failed = problem.step();
  const auto& subject = problem.diagnostic().subject;
  const auto toolkit = problem.tools.toolkit.value_or(Toolkit{});
  if (failed == nullptr || !starts_with(subject, "PFN_") || !toolkit.version) return {};
  auto& system = problem.machine.system;
  const auto versions = versions_of(system, toolkit.include, subject);
  if (toolkit.version->major_part() < 13 || versions.empty()) {
    return {std::nullopt, "check the name against cudaTypedefs.h, and include that header"};
  }
  // The versions take other arguments, and only the project knows which it asks the driver for.
  if (versions.size() > 1) {
    return {std::nullopt, "write the version that the code asks for: " + join(versions, " or ")};
  }
  Strings macros;
  for (const auto& error : problem.step_errors) {
    if (!starts_with(error.subject, "PFN_")) continue;
    const auto names = versions_of(system, toolkit.include, error.subject);
    if (names.size() == 1) add_once(macros, formatted("{}={}", error.subject, names.front()));
  }
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    for (const auto& macro : step.kind == failed->kind ? macros : Strings{}) {
      if (!has(values_of(step.options(), {"-D"}), macro)) step.add({"-D" + macro});
    }
  }
  const auto flags = "-D" + join(macros, " -D");
  auto choice = editing(problem.plan, plan, "added " + flags, "pass the same to the compiler",
                        {Grade::safe, false, true});
  if (!choice.fix) choice.advice = "include cudaTypedefs.h";
  return choice;
}

}  // namespace torchmend
