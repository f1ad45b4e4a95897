#include "repair/single_command.hpp"

#include "repair/repairs.hpp"
#include "toolchain/compilers.hpp"

namespace torchmend {
namespace {

// Inductor chooses its warnings and tuning flags by the kind of compiler that it believes it has.
void drop_flags_of_other_kind(Machine& machine, const Step& before, Step& step) {
  const auto compiler = step.program();
  if (compiler == before.program() || compiles_as_c(step) ||
      inspect_compiler(machine, compiler).kind ==
          inspect_compiler(machine, before.program()).kind) {
    return;
  }
  step.edit([&](const Option& option) -> std::optional<Strings> {
    const auto& flag = option.name;
    if (!starts_with_any(flag, {"-f", "-g", "-W"}) || starts_with(flag, "-Wl,"))
      return std::nullopt;
    const Probe probe{{compiler, "-Werror", flag, "-E", "-x", "c++", "/dev/null"}};
    return machine.ask(probe).status == 0 ? std::nullopt : std::optional(Strings{});
  });
}

MaybeRemedy remedy_for_machine(const Case& problem) {
  switch (problem.diagnostic().code) {
    case Code::compiler_not_found:
    case Code::compiler_too_old:
    case Code::python_header_missing:
    case Code::library_not_found:
    case Code::libstdcxx_too_old:
    case Code::linker_incompatible:
      return find_remedy(problem);
    case Code::cxx_standard:
      return use_other_compiler(problem);
    case Code::header_missing:
    case Code::flag_unsupported:
      return use_compiler_with_openmp(problem);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Remedy> find_remedy_for_generated_code(const Case& problem) {
  auto remedy = remedy_for_machine(problem);
  if (remedy) {
    drop_flags_of_other_kind(problem.machine, problem.plan.steps.front(), remedy->plan.steps[0]);
  }
  return remedy;
}

std::optional<Remedy> find_remedy_for_one_file(const Case& problem) {
  if (family_of(problem.diagnostic().code) == Family::resource) return std::nullopt;
  auto remedy = find_remedy(problem);
  if (!remedy || remedy->plan.choices.toolkit.empty()) return remedy;
  problem.diagnostic().help = "configure again, with -DCMAKE_CUDA_COMPILER=" +
                              shell_quote(remedy->plan.steps.front().program());
  return std::nullopt;
}

}  // namespace torchmend
