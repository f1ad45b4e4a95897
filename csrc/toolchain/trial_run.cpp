#include "toolchain/trial_run.hpp"

#include <utility>

#include "toolchain/driver.hpp"
#include "toolchain/search_path.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// nvcc reads the headers once for each target, and preprocesses for one alone.
Step for_one_target(const Step& step) {
  auto bare = without_files(step);
  bool has_target = false;
  bare.edit([&](const Option& option) -> std::optional<Strings> {
    const bool is_target = is_one_of(option.name, {"-gencode", "-arch"}) && step.runs_nvcc();
    return is_target && std::exchange(has_target, true) ? std::optional(Strings{}) : std::nullopt;
  });
  return bare;
}

std::string compiled_file(const Step& step) {
  const auto& copies = step.porting.copies;
  return copies.empty() ? step.source() : copies.front().copy;
}

Exit run(Machine& machine, const Plan& plan, const Step& step, const Scratch& scratch) {
  auto environment = machine.child_environment(plan.environment);
  environment["TMPDIR"] = scratch.path();
  return machine.system.run({{"/bin/sh", "-c", render(step.command)}, environment, plan.directory});
}

}  // namespace

Exit try_step_on(Machine& machine, const Plan& plan, const Step& step, const std::string& text) {
  auto trial = for_one_target(step);
  auto key = formatted("trial {} {}", render(trial.command), text);
  for (const auto& [name, value] : plan.environment) key += formatted("\n{}={}", name, value);
  return machine.once<Exit>(key, [&] {
    const Scratch scratch(machine.store);
    const auto source = scratch / ("torchmend_probe" +
                                   (compiles_as_c(step) ? ".c" : driver_of(step).source_suffix));
    machine.system.create(source, text);
    if (step.compiles()) trial.add({"-c"});
    trial.add({source, "-o", scratch / "probe.out"});
    auto exit = run(machine, plan, trial, scratch);
    if (exit.status == 0 && !machine.system.exists(scratch / "probe.out")) exit.status = 1;
    return exit;
  });
}

bool gets_error(Machine& machine, const Plan& plan, const Step& step, const Diagnostic& error) {
  const Scratch scratch(machine.store);
  auto trial = for_one_target(step);
  trial.add({"-c", compiled_file(step), "-o", scratch / "probe.out"});
  const auto exit = run(machine, plan, trial, scratch);
  return exit.status != 0 && contains(exit.output, error.compilers_words());
}

std::optional<std::string> compile_as_strict_c(Machine& machine, const Plan& plan,
                                               const Step& step) {
  const Scratch scratch(machine.store);
  auto trial = without_files(as_c(step));
  trial.remove({"-w", "-fpermissive"});
  trial.add({"-Werror=implicit-function-declaration", "-Werror=implicit-int",
             "-Werror=incompatible-pointer-types", "-Werror=int-conversion",
             "-Werror=return-type"});
  trial.add({"-O0", "-g0", "-fno-lto", "-S", step.source(), "-o", scratch / "probe.s"});
  if (run(machine, plan, trial, scratch).status != 0) return std::nullopt;
  return machine.system.read(scratch / "probe.s");
}

Exit preprocess(Machine& machine, const Plan& plan, const Step& step, Text text) {
  const Scratch scratch(machine.store);
  auto trial = for_one_target(step);
  trial.add(driver_of(step).host_prefix);
  trial.add({"-dI", "-E", compiled_file(step)});
  if (text == Text::dropped) trial.add({"-o", scratch / "probe.out"});
  return run(machine, plan, trial, scratch);
}

}  // namespace torchmend
