// Lets device code call into other files. That takes relocatable objects, and a device link of them
// before the ordinary link. Torch's load() has no such step, and a setup.py must ask for it.

#include "diagnose/text/names.hpp"
#include "diagnose/wanted_flags.hpp"
#include "repair/choosers.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// "f" for the mangled name of `ns::f<int>(float)`.
std::string bare_name(const std::string& symbol) {
  const auto readable = logs::demangled(symbol);
  const auto words = split(before(before(readable, "("), "<"), ": ");
  return words.empty() ? symbol : words.back();
}

// A function that no other file names is only a mistake, and no reason to compile everything again.
bool may_be_defined_elsewhere(const Case& problem) {
  const auto name = bare_name(problem.diagnostic().subject);
  const auto& steps = problem.plan.steps;
  return std::any_of(steps.begin(), steps.end(), [&](const Step& step) {
    return step.kind == StepKind::cuda && &step != problem.step() && mentions(problem, step, name);
  });
}

std::size_t target_count(const Step& step) {
  return values_of(step.options(), {"-gencode", "-arch"}).size();
}

// Its targets must be in every object, and a repair may have dropped some for one file.
const Step* model_compile(const Plan& plan) {
  const auto rank = [](const Step& step) {
    return std::pair(!is_relocatable(step), target_count(step));
  };
  const Step* model = nullptr;
  for (const auto& step : plan.steps) {
    if (step.kind == StepKind::cuda && (model == nullptr || rank(step) < rank(*model)))
      model = &step;
  }
  return model;
}

Step device_link_like(const Step& compile) {
  Step link{StepKind::device_link, compile.command};
  link.forces_host = compile.forces_host;
  bool optimises = false;
  link.edit([&](const Option& option) -> std::optional<Strings> {
    if (is_one_of(option.name, {"-gencode", "-arch", "-code"})) {
      optimises |= contains(option.value, "lto_");
      return respelled(option, replace_all(option.value, "lto_", "sm_"));
    }
    const bool is_kept =
        is_one_of(option.name, {"-ccbin", "-Xnvlink", "-Xfatbin", "-G", "--device-debug"}) ||
        ends_with_any(option.name, {"-dlto", "-dlink-time-opt", "-allow-unsupported-compiler"});
    return is_kept ? std::nullopt : std::optional(Strings{});
  });
  if (optimises && !has_option(link.options(), "-dlto")) link.add({"-dlto"});
  link.add({"-dlink", "-Xcompiler", "-fPIC"});
  return link;
}

// The link's own objects and static libraries may hold relocatable code too.
Strings other_inputs(const Case& problem, const Plan& plan) {
  const auto& link = plan.steps.back();
  const auto folders = named_library_folders(problem.machine, plan, link);
  const auto is_built = [&](const std::string& file) {
    return std::any_of(plan.steps.begin(), plan.steps.end(),
                       [&](const Step& step) { return step.output == file; });
  };
  Strings files;
  for (const auto& option : link.options()) {
    if (!is_one_of(option.name, {"", "-l"})) continue;
    const auto file = option.name.empty()
                          ? option.value
                          : library_in(problem.machine.system, folders, option.value);
    if (ends_with_any(file, {".a", ".o"}) && !is_built(file)) add_once(files, file);
  }
  return files;
}

}  // namespace

Choice make_relocatable(const Case& problem) {
  const auto* failed = problem.step();
  const auto& cause = problem.diagnostic();
  if (failed == nullptr || failed->kind != StepKind::cuda || is_relocatable(*failed)) return {};
  if (cause.code == Code::flag_missing && cause.subject != kRelocatable) return {};
  if (cause.code == Code::undefined_symbol && !may_be_defined_elsewhere(problem)) {
    return {std::nullopt,
            "define this __device__ function in the file or a header; if another file or library "
            "has it, pass -rdc=true to nvcc"};
  }
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    if (step.kind != StepKind::cuda || is_relocatable(step)) continue;
    step.remove({"-rdc"});
    step.add({std::string(kRelocatable)});
  }
  return editing(problem.plan, plan, "compiled relocatable device code, with -rdc=true",
                 "pass -rdc=true to nvcc; such code needs a device link too");
}

Choice link_device_code(const Case& problem) {
  if (!starts_with(problem.diagnostic().subject, kUnlinkedDeviceCode) ||
      problem.plan.first(StepKind::link) == nullptr) {
    return {};
  }
  const auto plan = problem.plan.with_earlier_steps();
  const auto* model = model_compile(plan);
  if (model == nullptr || plan.first(StepKind::device_link) != nullptr) return {};
  auto step = device_link_like(*model);
  for (const auto& each : plan.steps) {
    if (each.kind == StepKind::cuda) step.inputs.push_back(each.output);
  }
  step.output = path::name(plan.steps.back().output) + ".dlink.o";
  if (contains(model->output, "/"))
    step.output = path::join(path::parent(model->output), step.output);
  step.add(step.inputs);
  step.add(other_inputs(problem, plan));
  step.add({"-o", step.output});
  // It holds what a kernel needs to launch others, and adds nothing to code that does not.
  const auto cuda = problem.cuda();
  const auto runtime =
      find_library(problem.machine, plan, "cudadevrt", cuda ? cuda->major_part() : 0).candidates;
  Choice choice{Fix{AddDeviceLink{step, !runtime.empty() && runtime.front().problem.empty()}}};
  choice.fix->recompiles = true;
  return choice;
}

}  // namespace torchmend
