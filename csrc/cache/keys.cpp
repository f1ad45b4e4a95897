#include "cache/keys.hpp"

#include <set>

#include "cache/content.hpp"
#include "cache/manifest.hpp"
#include "cache/temporary_folders.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/gpus.hpp"
#include "toolchain/relative_paths.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

std::string described(Machine& machine, const std::string& identity, By by) {
  return by == By::content ? content_of_identity(machine, identity) : identity;
}

std::string identities(Machine& machine, const std::string& root, const Strings& files, By by) {
  Strings parts;
  for (const auto& file : files) {
    parts.push_back(described(machine, machine.system.identity(path::join(root, file)), by));
  }
  return join(parts, "\n");
}

Rows installation_facts(Machine& machine, By by) {
  const auto& context = machine.context;
  const auto& root = context.torch.root;
  // An isolated build unpacks its torch anew each time. The manifest compares its headers' content.
  const auto torch = by == By::content || is_in_build_environment(root)
                         ? identities(machine, root, {"version.py"}, By::content)
                         : identities(machine, root,
                                      {"version.py", "lib/libc10.so", "lib/libtorch_cpu.so",
                                       "include/torch/extension.h"},
                                      by);
  const auto python = identities(machine, context.python.include, {"Python.h"}, by);
  return {fact("torch", context.torch.version + "\n" + torch),
          fact("Python", context.python.version + "\n" + python)};
}

std::string processor_features(System& system) {
  Strings features;
  const auto text = system.read_part("/proc/cpuinfo", 0, 1 << 14).value_or("");
  for (const auto& line : split(before(text, "\n\n"), "\n")) {
    // On Arm, each maker numbers its own parts.
    if (starts_with_any(line, {"model", "flags", "Features", "CPU implementer", "CPU part"})) {
      features.push_back(line);
    }
  }
  return join(features, "\n");
}

// Drops the words that cannot change the result: a compiler cache, threads and output paths.
Command essential_command(Step step) {
  step.remove({"-t", "-o", "-MF", "-MD", "-MMD", "--generate-dependencies-with-compile"});
  auto& words = step.command;
  if (program_index(words) > 0 && ends_with(words.front().text, "ccache")) {
    words.erase(words.begin());
  }
  return words;
}

}  // namespace

Rows step_facts(Machine& machine, const Plan& plan, const Step& step, By by) {
  auto& system = machine.system;
  auto facts = machine.once<Rows>(by == By::content ? "installed content" : "installation",
                                  [&] { return installation_facts(machine, by); });
  const auto words = essential_command(step);
  const auto command = render(words);
  const auto subject = step.compiles() ? path::name(step.source()) : "the link";
  // One user's paths may need quotes, and the name of a generated source holds its digest.
  facts.push_back(by == By::content ? texts_of(words)
                                    : fact("the command for " + subject, command));
  const auto program = [&](const std::string& name) {
    return described(machine, machine.program_identity(name, plan.directory), by);
  };
  facts.push_back(fact(by == By::content ? "the compiler" : "the compiler for " + subject,
                       program(host_compiler_of(machine, step))));
  if (const auto& tools = driver_of(step).keyed_tools; !tools.empty()) {
    const auto bin = path::parent(machine.which(step.program(), plan.directory));
    facts.push_back(
        fact("the CUDA toolkit", program(step.program()) + identities(machine, bin, tools, by)));
  }
  auto variables = compiler_variables(machine.context.environment);
  const auto is_for_linker = [&](const std::string& variable) {
    return step.compiles() && starts_with_any(variable, {"LIBRARY_PATH=", "LD_RUN_PATH="});
  };
  variables.erase(std::remove_if(variables.begin(), variables.end(), is_for_linker),
                  variables.end());
  const auto all_flags = command + " " + join(variables, " ");
  facts.push_back(fact("a variable that compilers read", join(variables, "\n")));
  if (contains_any(all_flags, {"=native", " native"})) {
    facts.push_back(fact("the processor", processor_features(system)));
    if (step.runs_nvcc() &&
        contains_any(all_flags, {"-arch=native", "-arch native", "architecture"})) {
      facts.push_back(fact("the GPUs", find_gpus(machine).fingerprint()));
    }
  }
  return facts;
}

Rows plan_facts(Machine& machine, const Request& request, const Plan& plan) {
  Rows facts{fact("the name", plan.steps.back().output)};
  std::set<Row> seen;
  for (const auto& step : plan.steps) {
    for (const auto& each : step_facts(machine, plan, step)) {
      if (seen.insert(each).second) facts.push_back(each);
    }
    // A repair may take these, and they depend on the working folder.
    for (const auto& option : request.is_jit ? step.options() : Options{}) {
      const auto meant = meant_path(machine, plan, step, option);
      if (!meant.empty()) facts.push_back(fact("the place of " + option.value, meant));
    }
  }
  if (request.refused_at(TorchCheck::architectures)) {
    facts.push_back(fact("TORCH_CUDA_ARCH_LIST", machine.context.variable("TORCH_CUDA_ARCH_LIST")));
  }
  return facts;
}

Rows source_facts(Machine& machine, const Plan& plan, const std::vector<Step>& steps) {
  Rows facts;
  for (const auto& step : steps) {
    if (!step.compiles()) continue;
    facts.push_back(fact(step.source(),
                         observe(machine, Input::Kind::file, plan.directory, step.source()).state));
  }
  return facts;
}

std::string key_of(Machine& machine, const Rows& facts) {
  return machine.system.digest(encode_rows(facts));
}

}  // namespace torchmend
