// Repairs for sources that share an object file, and for paths that ninja, the shell or nvcc
// mangle.

#include "preflight/preflight.hpp"
#include "repair/choosers.hpp"
#include "repair/wording.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

std::string alias_of(Machine& machine, const std::string& folder) {
  return path::join(machine.store.view({{"link", folder}}), "link");
}

// nvcc resolves a link to its main source, so that file is reached through an #include instead.
std::string stand_in_source(Machine& machine, const std::string& source) {
  const auto name = path::name(source);
  const auto included = contains(name, "\"")
                            ? alias_of(machine, source)
                            : path::join(alias_of(machine, path::parent(source)), name);
  auto file = path::join(machine.store.view({{"source", source}}), path::plain_name(source));
  const auto text = formatted("#include \"{}\"\n", included);
  if (machine.system.read(file) != text) machine.system.write(file, text);
  return file;
}

void give_nvcc_aliases(Machine& machine, Step& step) {
  const auto source = step.source();
  step.edit([&](const Option& option) -> std::optional<Strings> {
    if (!trips_nvcc(machine.system, option)) return std::nullopt;
    if (option.value == source && step.compiles()) return Strings{stand_in_source(machine, source)};
    if (is_one_of(option.name, {"-I", "-isystem"})) {
      return respelled(option, alias_of(machine, option.value));
    }
    return respelled(option, path::join(alias_of(machine, path::parent(option.value)),
                                        path::name(option.value)));
  });
}

}  // namespace

Choice skip_other_files(const Case& problem) {
  if (problem.plan.first(StepKind::link) == nullptr) return {};
  SkipSources skip;
  for (const auto& step : problem.plan.steps) {
    if (!step.compiles() || has_option(step.options(), "-x")) continue;
    const auto source = step.source();
    if (ends_with_any(source, {".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".tpp"})) {
      add_once(skip.headers, source);
    } else if (ends_with_any(source, {".o", ".a", ".so"})) {
      add_once(skip.linked, source);
    }
  }
  const auto& subject = problem.diagnostic().subject;
  const auto has_source = [&](const Step& step) {
    return step.compiles() && !has(skip.headers, step.source());
  };
  const auto& steps = problem.plan.steps;
  const bool helps = has(skip.headers, subject) || has(skip.linked, subject);
  return helps && std::any_of(steps.begin(), steps.end(), has_source) ? Choice{Fix{skip}}
                                                                      : Choice{};
}

Choice rename_objects(const Case& /*problem*/) {
  return {Fix{RenameObjects{}}};
}

Choice protect_paths(const Case& problem) {
  const CheckInput input{problem.request, problem.machine, problem.plan};
  // The plan was read with its paths intact, so only torch's own commands were mangled.
  if (!input.open_refusal(TorchCheck::paths).empty()) return {Fix{SkipCheck{TorchCheck::paths}}};
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    if (step.runs_nvcc()) give_nvcc_aliases(problem.machine, step);
  }
  return editing(problem.plan, plan, "gave nvcc plainly named links to such paths", kUsePlainPaths);
}

}  // namespace torchmend
