#include "cache/inputs.hpp"

#include "toolchain/driver.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/search_path.hpp"
#include "util/path.hpp"

namespace torchmend {

namespace {

// A command that prints the flags and macros that a wrapper script adds; "" if there is no script.
// No tool lists the files that a script reads, but their effect shows in this output.
std::string wrapper_probe(Machine& machine, const Plan& plan, const Step& step) {
  auto words = step.compiles() ? wrapper_script(machine, plan, step).command : Strings{};
  if (words.empty()) return "";
  append(words, step.runs_nvcc() ? Strings{"-Xcompiler", "-dM"} : Strings{"-v", "-dM"});
  append(words, {"-E", "-x", "c++", "/dev/null"});
  return render(literals(words));
}

// Records the programs that the step really runs. The key covers only the compiler that torch asked
// for: a repair may have replaced it, and it starts further programs from PATH or a -B folder.
void record_tools(Observation& observation, const Step& step, const Options& options) {
  auto& machine = observation.machine;
  Strings programs{step.compiles() ? "as" : "ld"};
  for (const auto& option : options) {
    if (starts_with(option.name, "-fuse-ld=")) programs.push_back("ld." + option.name.substr(9));
  }
  for (const auto& folder : values_of(options, {"-B"})) {
    auto names = programs;
    append(names, {"specs", "cc1", "cc1plus", "collect2"});
    for (const auto& name : names)
      observation.record(Input::Kind::installed, path::join(folder, name));
  }
  append(programs, {step.program(), host_compiler_of(machine, step)});
  for (const auto& program : programs) {
    observation.record(contains(program, "/") && !path::is_absolute(program)
                           ? Input::Kind::installed
                           : Input::Kind::program,
                       program);
  }
  for (const auto& name : wrapper_script(machine, observation.plan, step).variables) {
    observation.record(Input::Kind::variable, name);
  }
  if (const auto probe = wrapper_probe(machine, observation.plan, step); !probe.empty()) {
    observation.record(Input::Kind::wrapper, probe);
  }
}

}  // namespace

void start_watching(Machine& machine, const Plan& plan, ChangeWatch& watch) {
  watch.expect(plan.directory);
  for (const auto& step : plan.steps) {
    if (!step.compiles()) continue;
    // The machine remembers the answer, so the manifest gets the state from before the compile.
    if (const auto probe = wrapper_probe(machine, plan, step); !probe.empty()) {
      observe(machine, Input::Kind::wrapper, plan.directory, probe);
    }
    auto paths = search_path_in_flags(machine, plan, step).ignored;
    append(paths, {step.source(), path::parent(step.source())});
    for (const auto& each : paths) watch.expect(path::join(plan.directory, each));
  }
  watch.start();
}

Observation observe_step(Machine& machine, const Plan& plan, const Step& step,
                         const std::optional<Strings>& listed) {
  Observation observation(machine, plan);
  (step.compiles() ? observe_compile : observe_link)(observation, step, listed);
  const auto options = flat_options(machine, plan, step);
  record_tools(observation, step, options);
  for (const auto& file : files_named_in_flags(machine, plan, step)) {
    const auto where = observation.where(file);
    if (path::is_under_any(file, machine.store.roots())) continue;
    const bool was_read = observation.watched.count(where) > 0;
    observation.record_file(file);
    if (!was_read) observation.named.insert(observation.watched.extract(where));
  }
  for (const auto& option : options) {
    // These read files that neither the flags nor the dependency file name.
    if (starts_with_any(option.name,
                        {"-fmodule", "-fprebuilt-module", "-fcxx-modules", "-fplugin",
                         "-fpass-plugin", "-ivfsoverlay", "-remap", "-fauto-profile"})) {
      observation.manifest.note_gap("the inputs of " + option.name + " cannot be known");
    }
  }
  return observation;
}

}  // namespace torchmend
