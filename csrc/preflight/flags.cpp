// Checks each compile step's flags by giving them to its own compiler with an empty source file.

#include "preflight/preflight.hpp"
#include "toolchain/search_path.hpp"

namespace torchmend {

Exit try_flags(Machine& machine, const Step& step) {
  const auto& driver = driver_of(step);
  Probe probe{{step.program()}};
  probe.file_name =
      "torchmend_probe" +
      (step.kind == StepKind::cxx && ends_with(step.source(), ".c") ? ".c" : driver.source_suffix);
  probe.depends_on = {machine.program_identity(host_compiler_of(machine, step))};
  if (step.forces_host) probe.environment = variables_without_host(machine);
  // What differs between files and extensions is left out, so that one answer serves them all.
  for (const auto& option : step.options()) {
    if (names_input(step, option) ||
        is_one_of(option.name, {"-c", "-o", "-MF", "-MT", "-MD", "-MMD", "-I", "-isystem", "-D",
                                "-include", "--generate-dependencies-with-compile"})) {
      continue;
    }
    for (std::size_t i = 0; i < option.words; ++i) {
      probe.argv.push_back(step.command[option.at + i].text);
    }
  }
  append(probe.argv, driver.judge_flags);
  append(probe.argv, {probe.file_name, "-o", "probe.out"});
  return machine.ask(probe);
}

void check_flags(const CheckInput& input, Findings& findings) {
  const auto& steps = input.plan.steps;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].compiles()) continue;
    const std::vector<Code> codes{Code::flag_malformed,   Code::flag_unsupported,
                                  Code::cxx_standard,     Code::toolkit_too_old,
                                  Code::compiler_too_old, Code::arch_unsupported};
    auto finding = proven_by(try_flags(input.machine, steps[i]), i, codes);
    // A compiler or architecture that is already known to be wrong explains the refusal better.
    const auto explains = [&](const Finding& other) { return other.step == i && other.is_error(); };
    if (finding && std::none_of(findings.begin(), findings.end(), explains)) {
      findings.push_back(*finding);
    }
  }
}

}  // namespace torchmend
