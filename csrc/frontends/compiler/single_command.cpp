#include "frontends/compiler/single_command.hpp"

#include "frontends/torch/commands.hpp"
#include "toolchain/driver.hpp"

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

bool is_of_machine(Code code) {
  constexpr Code kOfMachine[] = {Code::compiler_not_found,    Code::compiler_too_old,
                                 Code::python_header_missing, Code::library_not_found,
                                 Code::libstdcxx_too_old,     Code::linker_incompatible,
                                 Code::header_shadowed,       Code::variable_invalid};
  return has(kOfMachine, code);
}

// The tool that runs the command decides how many run at once.
Tools tools_of_command(const CheckInput& input, const Finding& finding) {
  auto tools = tools_of_commands(input, finding);
  tools.jobs = 0;
  return tools;
}

Tools tools_of_generated(const CheckInput& input, const Finding& finding) {
  auto tools = tools_of_command(input, finding);
  const auto code = finding.diagnostic.code;
  if (is_of_machine(code)) return tools;
  // Only another compiler is taken for the other causes, so nothing else may be advised or fetched.
  return code == Code::toolchain_clash ? Tools{} : Tools{tools.suspects};
}

Change apply_to_generated(const Case& problem, const Fix& fix) {
  if (!is_of_machine(problem.diagnostic().code) && fix.as<UseCompilers>() == nullptr) return {};
  auto change = apply_to_commands(problem, fix);
  if (change.plan) {
    drop_flags_of_other_kind(problem.machine, problem.plan.steps.front(),
                             change.plan->steps.front());
  }
  return change;
}

Change apply_to_projects(const Case& problem, const Fix& fix) {
  if (const auto* other = fix.as<UseToolkit>()) {
    return {std::nullopt, "",
            "configure again, with -DCMAKE_CUDA_COMPILER=" + shell_quote(other->toolkit.nvcc)};
  }
  if (fix.as<MoveTemporaryFiles>() != nullptr) return {};
  auto change = apply_to_commands(problem, fix);
  // The object would need a device link, and only the project can add that step.
  if (change.plan && is_relocatable(change.plan->steps.front()) &&
      !is_relocatable(problem.plan.steps.front())) {
    return {std::nullopt, "", "configure again, with -DCMAKE_CUDA_SEPARABLE_COMPILATION=ON"};
  }
  return change;
}

}  // namespace

FrontEnd generated_command() {
  return {tools_of_generated, apply_to_generated};
}

FrontEnd projects_command() {
  return {tools_of_command, apply_to_projects};
}

}  // namespace torchmend
