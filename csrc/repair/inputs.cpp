// Repairs for sources that share an object file, and for paths that ninja, the shell or nvcc
// mangle.

#include "preflight/preflight.hpp"
#include "repair/repairs.hpp"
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

MaybeRemedy rename_objects(const Case& problem) {
  auto plan = problem.plan;
  auto& steps = plan.steps;
  // A source that is listed twice would define everything twice.
  for (auto i = steps.size(); i-- > 0;) {
    const auto at = steps.begin() + static_cast<std::ptrdiff_t>(i);
    if (std::find(steps.begin(), at, *at) == at) continue;
    const auto output = at->output;
    steps.erase(at);
    for (auto& reader : steps) {
      const auto input = std::find(reader.inputs.begin(), reader.inputs.end(), output);
      if (input == reader.inputs.end()) continue;
      reader.inputs.erase(input);
      const auto word = std::find_if(reader.command.begin(), reader.command.end(),
                                     [&](const Word& each) { return each.text == output; });
      if (word != reader.command.end()) reader.command.erase(word);
    }
  }
  Strings outputs;
  for (const auto& step : steps) outputs.push_back(step.output);
  outputs = distinct_outputs(outputs);
  for (auto i = steps.size(); i-- > 0;) {
    if (outputs[i] != steps[i].output) plan.rename_output(i, outputs[i]);
  }
  if (steps == problem.plan.steps) return std::nullopt;
  return remedy_for(problem, plan, "gave each source an object file of its own",
                    "give the sources different base names, and list each once");
}

MaybeRemedy protect_paths(const Case& problem) {
  const std::string fix = "move the project to a path of letters, digits, '-', '_' and '.' alone";
  const CheckInput input{problem.request, problem.machine, problem.plan};
  auto plan = problem.plan;
  if (!input.open_refusal(TorchCheck::paths).empty()) {
    plan.settled.push_back(TorchCheck::paths);  // the plan was read with its paths intact
    return remedy_for(problem, plan, "quoted the paths for ninja and the shell", fix);
  }
  for (auto& step : plan.steps) {
    if (step.runs_nvcc()) give_nvcc_aliases(problem.machine, step);
  }
  if (plan.steps == problem.plan.steps) return std::nullopt;
  return remedy_for(problem, plan, "gave nvcc plainly named links to such paths", fix);
}

}  // namespace torchmend
