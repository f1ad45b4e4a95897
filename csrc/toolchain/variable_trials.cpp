#include "toolchain/variable_trials.hpp"

#include "toolchain/driver.hpp"
#include "toolchain/trial_run.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// One thing to change: a part of a variable to leave out, a value to set, or the launcher to drop.
struct Suspect {
  enum class Kind { part, setting, launcher };
  Kind kind = Kind::part;
  std::string name;  // of the variable, or the launcher
  std::string text;  // the part, or the value
  Grade grade = Grade::safe;
  std::string cause;  // for a setting: what is wrong without it
};

using Suspects = std::vector<Suspect>;

bool is_list(std::string_view variable) {
  return is_one_of(variable, {"LIBRARY_PATH", "COMPILER_PATH", "LD_LIBRARY_PATH", "LD_PRELOAD"});
}

bool holds_flags(std::string_view variable) {
  return has(driver_for(CompilerKind::nvcc).flag_variables, variable);
}

// A list's entries, each flag with its value, or else the whole value.
Strings parts_of(const std::string& variable, const std::string& value) {
  if (is_list(variable)) return split(value, variable == "LD_PRELOAD" ? ": " : ":");
  const auto command = holds_flags(variable) ? split_command("nvcc " + value) : std::nullopt;
  if (!command) return {value};
  Strings parts;
  for (const auto& option : parse_options(*command, Dialect::nvcc)) {
    const auto first = command->begin() + static_cast<std::ptrdiff_t>(option.at);
    parts.push_back(render({first, first + static_cast<std::ptrdiff_t>(option.words)}));
  }
  return parts;
}

Strings variables_to_suspect(const Step* step, Code seen) {
  const auto family = family_of(seen);
  const bool is_vague = seen == Code::unknown || seen == Code::variable_invalid;
  constexpr Code kMayNotStart[] = {Code::compiler_not_found, Code::ninja_not_found,
                                   Code::compiler_crash};
  Strings names;
  if (step != nullptr && step->runs_nvcc() && (is_vague || family == Family::flag)) {
    names = driver_of(*step).flag_variables;
  }
  if (is_vague || family == Family::load || has(kMayNotStart, seen)) {
    append(names, {"LD_LIBRARY_PATH", "LD_PRELOAD"});
  }
  if (step == nullptr) return names;
  append(names, {"GCC_EXEC_PREFIX", "COMPILER_PATH", "DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES",
                 "GCC_COMPARE_DEBUG", "CCC_OVERRIDE_OPTIONS", "GNUTARGET", "LDEMULATION"});
  if (step->links()) names.emplace_back("LIBRARY_PATH");
  return names;
}

class Trials {
 public:
  Trials(Machine& machine, const Plan& plan, const Step* step)
      : machine_(machine),
        plan_(plan),
        step_(step),
        environment_(machine.child_environment(plan.environment)) {}

  // Those that should rather stay as they are come first.
  Suspects suspects(Code seen) const {
    Suspects all;
    for (const auto& name : variables_to_suspect(step_, seen)) {
      if (environment_.count(name) == 0) continue;
      for (const auto& part : parts_of(name, environment_.at(name))) {
        // Another repair chooses nvcc's host compiler.
        if (starts_with_any(part, {"-ccbin", "--compiler-bindir"})) continue;
        const bool is_flag = (holds_flags(name) && starts_with(part, "-")) || contains(name, "CCC");
        all.push_back({Suspect::Kind::part, name, part, is_flag ? Grade::risky : Grade::safe});
      }
    }
    if (step_ != nullptr) add_programs(all);
    return all;
  }

  Environment variables_for(const Suspects& changed) const {
    Environment variables;
    for (const auto& suspect : changed) {
      if (suspect.kind == Suspect::Kind::setting) variables[suspect.name] = suspect.text;
      if (suspect.kind != Suspect::Kind::part) continue;
      const auto& name = suspect.name;
      auto kept = parts_of(name, (variables.count(name) > 0 ? variables : environment_).at(name));
      kept.erase(std::remove(kept.begin(), kept.end(), suspect.text), kept.end());
      variables[name] = join(kept, is_list(name) ? ":" : " ");
    }
    return variables;
  }

  Exit run(const Suspects& changed) const {
    auto plan = plan_;
    plan.environment = overlaid(plan.environment, variables_for(changed));
    if (step_ == nullptr) {
      return machine_.system.run({{machine_.which("ninja"), "--version"},
                                  machine_.child_environment(plan.environment),
                                  "/"});
    }
    auto step = *step_;
    if (!changed.empty() && changed.back().kind == Suspect::Kind::launcher) drop_launcher(step);
    return try_step_on(machine_, plan, step, "int main(void) { return 0; }\n");
  }

 private:
  void add_programs(Suspects& all) const {
    auto& system = machine_.system;
    for (const std::string tool : {"as", "ld"}) {
      const auto found = machine_.which(tool);
      const auto own = "/usr/bin/" + tool;
      if (!system.is_program(own) || system.real_path(found) == system.real_path(own)) continue;
      if (found.empty()) {
        auto folders = split(value_of(environment_, "PATH"), ":");
        append(folders, {"/usr/bin", "/bin"});
        all.push_back({Suspect::Kind::setting, "PATH", join(folders, ":"), Grade::safe,
                       "PATH lacks /usr/bin, where the system's tools are"});
        break;
      }
      // gcc looks there before PATH. The user may have put that program first for a reason.
      if (environment_.count("COMPILER_PATH") > 0) continue;
      all.insert(all.begin(), {Suspect::Kind::setting, "COMPILER_PATH", "/usr/bin", Grade::risky,
                               "PATH leads to binutils that fail, in " + path::parent(found)});
      break;
    }
    const auto compiler = machine_.which(host_compiler_of(machine_, *step_), plan_.directory);
    if (path::name(system.real_path(compiler)) == "ccache" && !is_launcher(compiler)) {
      all.push_back({Suspect::Kind::setting, "CCACHE_DISABLE", "1", Grade::safe,
                     compiler + " is a link to ccache, which fails"});
    }
    if (auto step = *step_; drop_launcher(step)) {
      all.push_back({Suspect::Kind::launcher, path::name(step_->command.front().text)});
    }
  }

  Machine& machine_;
  const Plan& plan_;
  const Step* step_;
  Environment environment_;
};

struct Wording {
  std::string cause;
  std::string description;
  std::string permanent_fix;
};

Wording wording_of(Machine& machine, const Suspect& suspect, const Environment& variables,
                   const std::string& tool) {
  const auto& name = suspect.name;
  if (suspect.kind == Suspect::Kind::launcher) {
    std::string lasting = "export TORCH_NO_COMPILER_WRAPPER=1";  // or torch puts it there
    for (const auto* variable : {"CC", "CXX", "PYTORCH_NVCC"}) {
      if (!contains(machine.context.variable(variable), name)) continue;
      lasting = formatted("take {} out of {}", name, variable);
    }
    return {formatted("{} fails in front of {}, which works alone", name, tool),
            formatted("compiled without {}", name), lasting};
  }
  if (suspect.kind == Suspect::Kind::setting) {
    const auto value = name == "PATH" ? "\"$PATH:/usr/bin:/bin\"" : suspect.text;
    const auto setting = formatted("{}={}", name, value);
    return {suspect.cause, formatted("set {} for the tools", setting), "export " + setting};
  }
  const auto part = shell_quote(suspect.text);
  const auto cause = formatted("{} holds {}, with which {} fails", name, part, tool);
  if (variables.at(name).empty())
    return {cause, "kept " + name + " from the tools", "unset " + name};
  return {cause, formatted("left {} out of the tools' {}", part, name),
          formatted("take {} out of {}", part, name)};
}

bool may_come_from_variables(Code seen) {
  const auto family = family_of(seen);
  if (family == Family::resource) return seen == Code::permission_denied || seen == Code::disk_full;
  // Another repair takes the right library, and leaves the rest of its folder in reach.
  return family != Family::compile && seen != Code::library_corrupt;
}

}  // namespace

bool drop_launcher(Step& step) {
  if (program_index(step.command) == 0) return false;
  const auto first = path::name(step.command.front().text);
  if (!is_launcher(first) || is_one_of(first, {"env", "nice", "time"})) return false;
  step.command.erase(step.command.begin());
  return true;
}

std::optional<VariableFault> find_overridden_standard(Machine& machine, const Plan& plan,
                                                      const Step& step) {
  const std::string name = "NVCC_APPEND_FLAGS";
  const auto own = last_value(step.options(), "-std");
  if (!step.runs_nvcc() || !own) return std::nullopt;
  Suspects standards;
  for (const auto& part :
       parts_of(name, value_of(machine.child_environment(plan.environment), name))) {
    if (starts_with_any(part, {"-std", "--std"})) {
      standards.push_back({Suspect::Kind::part, name, part});
    }
  }
  if (standards.empty() || ends_with(standards.back().text, *own)) return std::nullopt;
  const auto variables = Trials(machine, plan, &step).variables_for(standards);
  const auto wording = wording_of(machine, standards.back(), variables, "nvcc");
  Diagnostic cause{Code::variable_invalid,
                   formatted("{} holds {}, which overrides the build's -std={}", name,
                             standards.back().text, *own),
                   name};
  cause.help = wording.permanent_fix;
  return VariableFault{cause, variables, false, Grade::risky, wording.description, cause.help};
}

std::optional<VariableFault> find_variable_fault(Machine& machine, const Plan& plan,
                                                 std::optional<std::size_t> step, Code seen) {
  const auto* failed = step ? &plan.steps[*step] : nullptr;
  const bool can_try =
      failed != nullptr ? failed->kind != StepKind::device_link
                        : plan.uses_ninja && !plan.steps.empty() && !machine.which("ninja").empty();
  if (!can_try || !may_come_from_variables(seen)) return std::nullopt;
  const Trials trials(machine, plan, failed);
  auto changed = trials.suspects(seen);
  if (changed.empty()) return std::nullopt;
  const auto failure = trials.run({});
  if (failure.status == 0 || trials.run(changed).status != 0) return std::nullopt;
  for (std::size_t i = 0; i < changed.size() && changed.size() > 1;) {
    auto fewer = changed;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
    if (trials.run(fewer).status == 0) {
      changed = fewer;
    } else {
      ++i;
    }
  }

  VariableFault fault{{Code::variable_invalid}, trials.variables_for(changed)};
  fault.drops_launcher = changed.back().kind == Suspect::Kind::launcher;
  const auto tool = failed != nullptr ? path::name(failed->program()) : "ninja";
  Strings causes;
  Strings descriptions;
  Strings lasting;
  for (const auto& suspect : changed) {
    const auto wording = wording_of(machine, suspect, fault.variables, tool);
    add_once(causes, wording.cause);
    add_once(descriptions, wording.description);
    add_once(lasting, wording.permanent_fix);
    fault.grade = std::max(fault.grade, suspect.grade);
  }
  const auto& first = changed.front();
  if (first.kind == Suspect::Kind::launcher) fault.cause.code = Code::compiler_not_found;
  fault.cause.message = join(causes, "; ");
  fault.cause.subject = first.kind == Suspect::Kind::setting ? "PATH" : first.name;
  fault.cause.evidence = trim(before(trim(failure.output), "\n"));
  fault.description = join(descriptions, "; ");
  fault.cause.help = fault.permanent_fix = join(lasting, "; ");
  return fault;
}

}  // namespace torchmend
