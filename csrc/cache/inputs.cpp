#include "cache/inputs.hpp"

#include "toolchain/driver.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/search_path.hpp"
#include "util/path.hpp"

namespace torchmend {

namespace {

// Commands that print the flags and macros that the step's wrappers add. No tool lists the files
// that a wrapper reads, but their effect shows in this output.
Strings wrapper_probes(Machine& machine, const Plan& plan, const Step& step) {
  if (!step.compiles()) return {};
  Strings probes;
  const auto add = [&](Strings words, const char* first) {
    append(words, {first, "-dM", "-E", "-x", "c++", "/dev/null"});
    probes.push_back(render(literals(words)));
  };
  if (const auto words = compiler_wrapper(machine, plan, step).command; !words.empty()) {
    add(words, step.runs_nvcc() ? "-Xcompiler" : "-v");
  }
  if (step.runs_nvcc()) {
    const auto host = machine.which(host_compiler_of(machine, step), plan.directory);
    if (is_wrapper(machine.system, host)) add({host}, "-v");
  }
  return probes;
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
  for (const auto& name : compiler_wrapper(machine, observation.plan, step).variables) {
    observation.record(Input::Kind::variable, name);
  }
  for (const auto& probe : wrapper_probes(machine, observation.plan, step)) {
    observation.record(Input::Kind::wrapper, probe);
  }
}

}  // namespace

void start_watching(Machine& machine, const Plan& plan, ChangeWatch& watch) {
  watch.expect(plan.directory);
  for (const auto& step : plan.steps) {
    if (!step.compiles()) continue;
    // The machine remembers the answer, so the manifest gets the state from before the compile.
    for (const auto& probe : wrapper_probes(machine, plan, step)) {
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
