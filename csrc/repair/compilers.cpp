// Chooses a host compiler in place of one that is missing, or that does not suit nvcc, torch or the
// loaded libstdc++.

#include "preflight/preflight.hpp"
#include "repair/choosers.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

CompilerNeed compiler_need(const Case& problem, const CompilerUse& use) {
  CompilerNeed need;
  if (standard_year(use.standard) != 0) need.standard = use.standard;
  if (use.role == Role::nvcc_host) need.toolkit = problem.tools.toolkit;
  need.needs_openmp = use.needs_openmp;
  need.given_up = problem.plan.choices.given_up;
  return need;
}

// True for a program that the user has chosen and that is there, but fails. It may be a wrapper
// that adds something which the build needs, so another compiler is not sure to mean the same.
bool is_users_own_program(Machine& machine, const Compiler& compiler) {
  const auto is_named_in = [&](const char* variable) {
    const auto file = machine.which(machine.context.variable(variable));
    return !file.empty() && file == compiler.path;
  };
  return (is_named_in("CXX") || is_named_in("CC")) && !compiler.version &&
         !is_launcher(compiler.path) && !ends_with(compiler.path, "/nvcc") &&
         !compiler.compiles_only_c;
}

// A machine may have a C compiler and no C++ one.
std::optional<Compiler> other_c_compiler(Machine& machine, const CompilerUse& use) {
  const auto path = use.role == Role::c ? find_c_compiler(machine) : "";
  if (path.empty() || path == machine.which(use.program)) return std::nullopt;
  return Compiler{path};
}

// Adds a replacement for `use` to the choice's fix. If there is none, it takes the fix away.
bool add_swap(Machine& machine, const CompilerUse& use, const CompilerNeed& need, Choice& choice) {
  CompilerChoice found{other_c_compiler(machine, use)};
  if (!found.compiler) found = choose_compiler(machine, need);
  if (!found.compiler) {
    choice.fix.reset();
    for (const auto& reason : found.turned_down) choice.notes.push_back("turned down " + reason);
    append(choice.notes, notes_on_private_toolchains(machine, Tool::compiler));
    choice.notes.emplace_back(
        "looked for compilers on PATH, in the Python environment, /usr/bin, /opt and "
        "/usr/lib/llvm*");
    return false;
  }
  if (!choice.fix) choice.fix = Fix{UseCompilers{}, Grade::safe, true};
  std::get<UseCompilers>(choice.fix->what).swaps.push_back({use, *found.compiler});
  choice.fix->relies_on.push_back(found.compiler->path);
  return true;
}

std::optional<Advice> advise_install(const Case& problem, CompilerNeed need) {
  auto& machine = problem.machine;
  const int limit = need.toolkit ? host_limit(machine, *need.toolkit, CompilerKind::gcc) : 0;
  if (limit > 0 && need.oldest_gcc > limit) return std::nullopt;
  const bool is_clash = problem.diagnostic().code == Code::toolchain_clash;
  // Another compiler is advised for a clash only if the probe shows it with each one here.
  need.given_up.clear();
  if (is_clash && choose_compiler(machine, need).compiler) return std::nullopt;
  const auto cure = cure_for_clash(machine, need);
  const InstallCompiler advice{need.oldest_gcc, cure.newest_gcc > 0 ? cure.newest_gcc : limit,
                               cure.needs_own_c_library};
  if (is_clash && !download_for(machine, advice)) return std::nullopt;
  return advice;
}

}  // namespace

Choice use_other_compiler(const Case& problem) {
  auto& machine = problem.machine;
  const auto code = problem.diagnostic().code;
  const bool is_clash = code == Code::toolchain_clash;
  // Each try costs a whole compile, and a clash that three compilers share has another cause.
  if (is_clash && problem.plan.choices.given_up.size() >= 2) return {};
  Choice choice;
  for (const auto& use : problem.tools.suspects) {
    const auto current = inspect_compiler(machine, use.program);
    auto need = compiler_need(problem, use);
    if (code == Code::compiler_too_old || code == Code::cxx_standard) {
      need.oldest_gcc = (current.kind == CompilerKind::gcc ? current.major_version() : 0) + 1;
    }
    if (is_clash) need.given_up.push_back(current.label());
    if (!add_swap(machine, use, need, choice)) {
      choice.advice = advise_install(problem, need);
      return choice;
    }
    if (is_clash) choice.fix->gives_up.push_back(current.label());
    if (code == Code::compiler_not_found && use.role != Role::c &&
        is_users_own_program(machine, current)) {
      choice.fix->grade = Grade::risky;
    }
  }
  return choice;
}

Choice use_compiler_with_openmp(const Case& problem) {
  auto& machine = problem.machine;
  if (problem.tools.suspects.empty() ||
      !is_one_of(problem.diagnostic().subject, {"omp.h", "omp", "gomp", "-fopenmp"})) {
    return {};
  }
  const auto& use = problem.tools.suspects.front();
  if (use.role == Role::nvcc_host || !use.needs_openmp || has_openmp(machine, use.program)) {
    return {};
  }
  const auto current = inspect_compiler(machine, use.program);
  Choice choice{std::nullopt, InstallOpenMp{current}, {}, problem.diagnostic()};
  choice.cause->message = formatted("{} has no OpenMP", current.label());
  add_swap(machine, use, compiler_need(problem, use), choice);
  return choice;
}

Choice use_older_libstdcxx(const Case& problem) {
  auto& machine = problem.machine;
  const int loaded = loaded_libstdcxx(machine);
  Choice choice;
  for (const auto& use : problem.tools.suspects) {
    if (loaded == 0 || linked_libstdcxx(machine, use.program) <= loaded) continue;
    auto need = compiler_need(problem, use);
    need.newest_libstdcxx = loaded;
    if (!add_swap(machine, use, need, choice)) {
      choice.advice = UpdateLibstdcxx{};
      return choice;
    }
    choice.fix->recompiles = true;
    choice.fix->relies_on.push_back(machine.system.mapped_library("libstdc++.so.6"));
  }
  return choice;
}

Choice allow_unsupported_compiler(const Case& problem) {
  const std::string flag = "-allow-unsupported-compiler";
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    if (step.runs_nvcc() && !has_option(step.options(), flag)) step.add({flag});
  }
  return editing(problem.plan, plan, formatted("passed {} to nvcc", flag),
                 "install a compiler that this nvcc supports", {Grade::risky, true});
}

}  // namespace torchmend
