// Chooses another CUTLASS for a project that uses names which its present one lacks.

#include "repair/choosers.hpp"
#include "toolchain/header_libraries.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

bool asks_cutlass_for_subject(const Diagnostic& error) {
  if (error.code == Code::header_missing) {
    return starts_with_any(error.subject, {"cutlass/", "cute/"}) && !contains(error.subject, " ");
  }
  return error.code == Code::dependency_version && is_identifier(error.subject) &&
         !error.is_in_library() &&
         contains_any(lowercase(error.compilers_words()), {"cute", "cutlass"});
}

// It has no folders if the step finds no CUTLASS.
Cutlass cutlass_of(const Case& problem, const Step& step) {
  const auto folder = folder_serving(problem.machine, problem.plan, step, kCutlassLandmark);
  return folder.empty() ? Cutlass{} : cutlass_in(problem.machine, folder);
}

// Such a checkout names the exact version that it needs, and git can fetch that.
bool is_in_checkout_that_pins_it(System& system, const std::string& source) {
  for (auto folder = path::parent(source); folder.size() > 1; folder = path::parent(folder)) {
    const auto modules = system.read(path::join(folder, ".gitmodules")).value_or("");
    if (contains(lowercase(modules), "cutlass")) return system.exists(path::join(folder, ".git"));
  }
  return false;
}

bool holds_only_cutlass(System& system, const std::string& folder) {
  const auto names = system.list(folder);
  return std::all_of(names.begin(), names.end(),
                     [](const std::string& name) { return is_one_of(name, {"cute", "cutlass"}); });
}

// An environment's include folder must not come first as a whole, so links stand in for it. They
// lie under the name include/, by which a log shows that a header is CUTLASS's.
std::string exposing_only_cutlass(Machine& machine, const std::string& folder) {
  if (holds_only_cutlass(machine.system, folder)) return folder;
  const auto links = machine.store.view(
      {{"cute", path::join(folder, "cute")}, {"cutlass", path::join(folder, "cutlass")}});
  return path::join(machine.store.view({{"include", links}}), "include");
}

void put_cutlass(const Case& problem, const Cutlass& old, const Cutlass& chosen, Step& step) {
  auto& system = problem.machine.system;
  // The old copy must not fill in for a header that the new one lacks.
  step.edit([&](const Option& option) -> std::optional<Strings> {
    if (!is_one_of(option.name, {"-I", "-isystem"})) return std::nullopt;
    const auto folder = path::join(problem.plan.directory, option.value);
    const bool is_old =
        has(old.folders, path::parent(system.real_path(path::join(folder, "cutlass"))));
    return is_old && holds_only_cutlass(system, folder) ? std::optional(Strings{}) : std::nullopt;
  });
  auto at = static_cast<std::ptrdiff_t>(program_index(step.command));
  for (const auto& folder : chosen.folders) {
    step.command.insert(step.command.begin() + ++at,
                        literal("-I" + exposing_only_cutlass(problem.machine, folder)));
  }
}

Choice switching(const Case& problem, const Cutlass& old, const Cutlass& chosen,
                 const Strings& names) {
  auto plan = problem.plan;
  // Every file must see the same version, or inline functions would differ between objects.
  for (auto& step : plan.steps) {
    if (!step.compiles() || cutlass_of(problem, step).folders != old.folders) continue;
    put_cutlass(problem, old, chosen, step);
    step.porting.cutlass_names = names;
  }
  // Without ninja a plan is one command, so the project's other files keep the old version.
  const auto grade = plan.uses_ninja || old.folders.empty() ? Grade::safe : Grade::risky;
  const auto& include = chosen.folders.front();
  auto choice =
      editing(problem.plan, plan, formatted("built with {}, from {}", chosen.label(), include),
              formatted("put {} first among the include folders", join(chosen.folders, " and ")),
              {grade, true});
  if (choice.fix) choice.fix->relies_on = {path::join(include, kCutlassLandmark)};
  return choice;
}

}  // namespace

Choice use_other_cutlass(const Case& problem) {
  auto& system = problem.machine.system;
  const auto* step = problem.step();
  if (step == nullptr || !asks_cutlass_for_subject(problem.diagnostic())) return {};
  const auto old = cutlass_of(problem, *step);
  const auto source = path::join(problem.plan.directory, step->source());
  if (has_names(system, old, {problem.diagnostic().subject}) ||
      (old.folders.empty() && is_in_checkout_that_pins_it(system, source))) {
    return {};
  }
  // The names that led to the present copy are needed too, or two copies could take turns.
  auto names = step->porting.cutlass_names;
  for (const auto& error : problem.step_errors) {
    if (asks_cutlass_for_subject(error) && !has(names, error.subject) &&
        !has_names(system, old, {error.subject})) {
      names.push_back(error.subject);
    }
  }
  Strings notes;
  for (const auto& other : find_cutlasses(problem.machine)) {
    if (other.folders == old.folders) continue;
    if (has_names(system, other, names)) return switching(problem, old, other, names);
    add_once(notes, formatted("turned down {} in {}: it does not have {}", other.label(),
                              other.folders.front(), join(names, " and ")));
  }
  append(notes, notes_on_private_toolchains(problem.machine, Tool::cutlass));
  return {std::nullopt, InstallCutlass{names}, notes};
}

}  // namespace torchmend
