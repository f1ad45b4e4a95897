// Checks for sources that are missing or are none, two sources with one object file, and paths that
// the tools mangle.

#include <set>

#include "preflight/preflight.hpp"
#include "toolchain/search_path.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Compilers go by the suffix, unless -x says otherwise. They make a precompiled header of a header,
// and leave what they do not know to the linker.
bool is_no_source(const CheckInput& input, const Step& step) {
  const auto source = step.source();
  const auto file = path::normal(path::join(input.plan.directory, source));
  const bool is_usual = step.runs_nvcc() ? ends_with(source, ".cu")
                                         : ends_with_any(source, {".cpp", ".cc", ".cxx", ".c"});
  if (is_usual || file == path::join(input.plan.directory, step.output)) return false;
  Probe probe{command_without_files(step)};
  append(probe.argv, {step.runs_nvcc() ? "--dryrun" : "-###", "-c", file, "-o", "probe.out"});
  probe.keep_answer = false;
  return contains_any(input.machine.ask(probe).output,
                      {"--output-pch", "-emit-pch", "linker input file unused",
                       "'linker' input unused", "Don't know what to do with '" + file});
}

// A source release has a PKG-INFO at its top.
bool is_in_source_release(System& system, const std::string& file) {
  for (auto folder = path::parent(file); folder.size() > 1; folder = path::parent(folder)) {
    if (system.exists(path::join(folder, ".git"))) return false;
    if (system.is_file(path::join(folder, "PKG-INFO"))) return true;
  }
  return false;
}

}  // namespace

bool trips_nvcc(System& system, const Option& option) {
  const bool is_folder = is_one_of(option.name, {"-I", "-isystem"});
  const bool is_output = is_one_of(option.name, {"-o", "-MF"});
  if (!is_folder && !is_output && !option.name.empty()) return false;
  const bool is_awkward = contains_any(option.value, {"$", "\"", "`", "\\"}) ||
                          (is_folder && contains_any(option.value, {",", "'"}));
  return is_awkward && path::is_absolute(option.value) &&
         (is_output || system.exists(option.value));
}

void check_inputs(const CheckInput& input, Findings& findings) {
  auto& system = input.machine.system;
  const auto& steps = input.plan.steps;
  if (const auto refusal = input.open_refusal(TorchCheck::paths); !refusal.empty()) {
    findings.push_back({{Code::path_unsupported, refusal}, std::nullopt, true});
  }
  std::set<std::string> outputs;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto& step = steps[i];
    const auto source = step.source();
    const auto file = path::join(input.plan.directory, source);
    if (step.compiles() && !source.empty() && !system.exists(file)) {
      const auto message = formatted("the source file {} does not exist", source);
      Diagnostic cause{Code::source_not_found, message, source};
      if (is_in_source_release(system, path::normal(file))) cause.help = kForIncompleteRelease;
      findings.push_back({cause, i, true});
    } else if (step.compiles() && !source.empty() && is_no_source(input, step)) {
      const auto message =
          formatted("{} compiles no object from {}", path::name(step.program()), source);
      findings.insert(findings.begin(), {{Code::source_unsupported, message, source}, i, true});
      return;  // its object's name may repeat a real source's, which needs no repair
    }
    if (!outputs.insert(step.output).second) {
      const auto message = formatted("two sources would both be compiled to {}", step.output);
      findings.push_back({{Code::duplicate_object, message, step.output}, i, true});
    }
    for (const auto& option : step.runs_nvcc() ? step.options() : Options{}) {
      if (!trips_nvcc(system, option)) continue;
      const auto message = formatted("nvcc cannot handle the path {}", option.value);
      findings.push_back({{Code::path_unsupported, message, option.value}, i, true});
      break;
    }
  }
}

}  // namespace torchmend
