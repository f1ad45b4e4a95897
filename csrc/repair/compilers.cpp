// Repairs for a host compiler that is missing, or does not suit nvcc, torch or the loaded
// libstdc++.

#include "preflight/preflight.hpp"
#include "repair/repairs.hpp"
#include "toolchain/advice.hpp"
#include "toolchain/private_toolchains.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Says how to make `compiler` the permanent choice. nvcc's host compiler comes from CC, unless one
// of nvcc's variables or the project's own -ccbin names it.
std::string lasting_choice(Machine& machine, const Step& step, const std::string& compiler) {
  if (const auto variable = variable_naming_host(machine, step); !variable.empty()) {
    auto flags = value_of(variables_without_host(machine), variable);
    flags += (flags.empty() ? "-ccbin " : " -ccbin ") + shell_quote(compiler);
    return formatted("export {}={}", variable,
                     shell_quote(variable == "NVCC_CCBIN" ? compiler : flags));
  }
  const auto cc = machine.context.variable("CC");
  const bool came_from_cc = step.runs_nvcc() || compiles_as_c(step) || step.program() == cc;
  if (!came_from_cc) return "export CXX=" + shell_quote(compiler);
  const auto own = last_value(step.options(), "-ccbin");
  if (own && !starts_with(cc, *own) && !starts_with(*own, "-")) {
    return "change the -ccbin flag to " + shell_quote(compiler);
  }
  const auto c_compiler = c_compiler_beside(compiler);
  return "export CC=" + shell_quote(machine.system.is_program(c_compiler) ? c_compiler : compiler);
}

CompilerNeed need_of(const Case& problem, const Step& step) {
  CompilerNeed need;
  need.standard = last_value(step.options(), "-std").value_or("");
  if (standard_year(need.standard) == 0) need.standard.clear();
  if (step.runs_nvcc()) need.toolkit = toolkit_in_use(problem.machine, problem.plan);
  need.needs_openmp = has_option(step.options(), "-fopenmp");
  need.given_up = problem.plan.choices.given_up;
  return need;
}

// True for a program that the user has chosen and that is there, but fails. It may be a wrapper
// that adds something which the build needs, so another compiler is not sure to mean the same.
bool is_users_own_program(Machine& machine, const Compiler& compiler) {
  const auto is_named_in = [&](const char* variable) {
    return machine.which(machine.context.variable(variable)) == compiler.path;
  };
  return (is_named_in("CXX") || is_named_in("CC")) && !compiler.version &&
         !is_launcher(compiler.path) && !compiler.compiles_only_c;
}

// Gives every step that shares `example`'s compiler another one, and describes the change.
std::optional<Repair> swap(const Case& problem, Plan& plan, const Step& example,
                           const CompilerNeed& need) {
  auto& machine = problem.machine;
  const auto choice = choose_compiler(machine, need);
  if (!choice.compiler) {
    auto& notes = problem.diagnostic().notes;
    for (const auto& reason : choice.turned_down) add_once(notes, "turned down " + reason);
    for (const auto& note : notes_on_private_toolchains(machine, Tool::compiler)) {
      add_once(notes, note);
    }
    add_once(notes,
             "looked for compilers on PATH, in the Python environment, /usr/bin, /opt and "
             "/usr/lib/llvm*");
    return std::nullopt;
  }
  const auto& compiler = choice.compiler->path;
  const auto old_host = host_compiler_of(machine, example);
  for (auto& step : plan.steps) {
    if (step.dialect() == example.dialect() && host_compiler_of(machine, step) == old_host) {
      put_compiler(machine, plan, step, compiler);
    }
  }
  plan.choices.compilers[example.dialect()] = compiler;
  plan.relies_on.push_back(compiler);
  Repair repair;
  repair.description =
      formatted(example.runs_nvcc() ? "gave nvcc {} with -ccbin" : "compiled with {}",
                choice.compiler->label());
  repair.permanent_fix = lasting_choice(machine, example, compiler);
  return repair;
}

}  // namespace

MaybeRemedy use_other_compiler(const Case& problem) {
  auto& machine = problem.machine;
  const auto* step = problem.step();
  const auto code = problem.diagnostic().code;
  if (step == nullptr) return std::nullopt;
  const auto current = inspect_compiler(machine, host_compiler_of(machine, *step));
  const int major = current.kind == CompilerKind::gcc ? current.major_version() : 0;
  auto need = need_of(problem, *step);
  auto plan = problem.plan;
  if (code == Code::compiler_too_old || code == Code::cxx_standard) {
    need.oldest_gcc = major + 1;
  } else if (code == Code::toolchain_clash) {
    // Give up once two replacements have failed too. Each try costs a whole compile, and a clash
    // that several compilers share has another cause.
    if (need.given_up.size() >= 2) return std::nullopt;
    plan.choices.given_up.push_back(current.label());
    need.given_up = plan.choices.given_up;
  }
  auto repair = swap(problem, plan, *step, need);
  if (!repair) {
    const int newest = need.toolkit ? host_limit(machine, *need.toolkit, CompilerKind::gcc) : 0;
    // Another compiler is advised for a clash only if the probe shows it with each one here.
    need.given_up.clear();
    const bool would_help =
        code != Code::toolchain_clash || !choose_compiler(machine, need).compiler;
    if (would_help && (newest == 0 || need.oldest_gcc <= newest)) {
      problem.diagnostic().help = advise_compiler(machine, need.oldest_gcc, newest);
    }
    return std::nullopt;
  }
  auto remedy = remedy_for(problem, plan, repair->description, repair->permanent_fix);
  remedy.may_break = true;
  if (code == Code::compiler_not_found && is_users_own_program(machine, current)) {
    remedy.repair.grade = Grade::risky;
    problem.diagnostic().help = "mend it, or choose another: " + repair->permanent_fix;
  }
  return remedy;
}

// A machine may have a C compiler and no C++ one, which is all that use_other_compiler() looks for.
MaybeRemedy use_c_compiler(const Case& problem) {
  auto& machine = problem.machine;
  const auto& steps = problem.plan.steps;
  if (steps.size() != 1 || !compiles_as_c(steps.front())) return std::nullopt;
  const auto compiler = find_c_compiler(machine);
  if (compiler.empty() || compiler == machine.which(steps.front().program())) return std::nullopt;
  auto plan = problem.plan;
  plan.steps.front().set_program(compiler);
  return remedy_for(problem, plan, "compiled with " + compiler,
                    "export CC=" + shell_quote(compiler));
}

MaybeRemedy use_compiler_with_openmp(const Case& problem) {
  auto& diagnostic = problem.diagnostic();
  const auto* step = problem.step();
  if (step == nullptr || step->runs_nvcc() ||
      !is_one_of(diagnostic.subject, {"omp.h", "omp", "gomp", "-fopenmp"})) {
    return std::nullopt;
  }
  const auto need = need_of(problem, *step);
  if (!need.needs_openmp || has_openmp(problem.machine, step->program())) return std::nullopt;
  const auto current = inspect_compiler(problem.machine, step->program());
  diagnostic.message = formatted("{} has no OpenMP", current.label());
  auto plan = problem.plan;
  const auto repair = swap(problem, plan, *step, need);
  if (repair) return remedy_for(problem, plan, repair->description, repair->permanent_fix);
  diagnostic.help = advise_openmp(problem.machine, current);
  return std::nullopt;
}

MaybeRemedy use_older_libstdcxx(const Case& problem) {
  auto& machine = problem.machine;
  const int loaded = loaded_libstdcxx(machine);
  auto plan = problem.plan;
  Strings descriptions;
  Strings fixes;
  for (std::size_t i = 0; loaded > 0 && i < plan.steps.size(); ++i) {
    const auto step = plan.steps[i];
    if (linked_libstdcxx(machine, host_compiler_of(machine, step)) <= loaded) continue;
    auto need = need_of(problem, step);
    need.newest_libstdcxx = loaded;
    const auto repair = swap(problem, plan, step, need);
    if (!repair) {
      problem.diagnostic().help = advise_libstdcxx(machine);
      return std::nullopt;
    }
    descriptions.push_back(repair->description);
    fixes.push_back(repair->permanent_fix);
  }
  if (descriptions.empty()) return std::nullopt;
  plan.relies_on.push_back(machine.system.mapped_library("libstdc++.so.6"));
  auto remedy = remedy_for(problem, plan, join(descriptions, ", and "), join(fixes, "; "));
  remedy.may_break = true;
  return remedy;
}

MaybeRemedy allow_unsupported_compiler(const Case& problem) {
  const std::string flag = "-allow-unsupported-compiler";
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    if (step.runs_nvcc() && !has_option(step.options(), flag)) step.add({flag});
  }
  if (plan.steps == problem.plan.steps) return std::nullopt;
  auto remedy = remedy_for(problem, plan, formatted("passed {} to nvcc", flag),
                           "install a compiler that this nvcc supports", Grade::risky);
  remedy.may_break = true;
  return remedy;
}

}  // namespace torchmend
