#include "frontends/torch/step_edits.hpp"

#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

Command::iterator find_word(Step& step, const std::string& text) {
  return std::find_if(step.command.begin(), step.command.end(),
                      [&](const Word& word) { return word.text == text; });
}

// Its readers get `replacement` in place of its output, or else nothing.
void erase_step(std::vector<Step>& steps, std::size_t index, const std::string& replacement = "") {
  const auto output = steps[index].output;
  steps.erase(steps.begin() + static_cast<std::ptrdiff_t>(index));
  for (auto& reader : steps) {
    const auto input = std::find(reader.inputs.begin(), reader.inputs.end(), output);
    if (reader.compiles() || input == reader.inputs.end()) continue;
    reader.inputs.erase(input);
    const auto word = find_word(reader, output);
    if (word != reader.command.end()) reader.command.erase(word);
    // A static library gives only what the files before it need, so it goes last.
    if (!replacement.empty()) reader.add({replacement});
  }
}

std::string names_of(const Strings& files) {
  Strings names;
  for (const auto& file : files) names.push_back(path::name(file));
  return join(names, ", ");
}

}  // namespace

Change edit(const Case& problem, Plan plan, const RenameObjects& /*fix*/) {
  auto& steps = plan.steps;
  // A source that is listed twice would define everything twice.
  for (auto i = steps.size(); i-- > 0;) {
    const auto at = steps.begin() + static_cast<std::ptrdiff_t>(i);
    if (std::find(steps.begin(), at, *at) != at) erase_step(steps, i);
  }
  Strings outputs;
  for (const auto& step : steps) outputs.push_back(step.output);
  outputs = distinct_outputs(outputs);
  for (auto i = steps.size(); i-- > 0;) {
    if (outputs[i] != steps[i].output) plan.rename_output(i, outputs[i]);
  }
  if (steps == problem.plan.steps) return {};
  return {plan, "gave each source an object file of its own",
          "give the sources different base names, and list each once"};
}

Change edit(const Case& /*problem*/, Plan plan, const SkipSources& fix) {
  for (std::size_t i = 0; i < plan.steps.size();) {
    const auto source = plan.steps[i].compiles() ? plan.steps[i].source() : "";
    if (has(fix.linked, source)) {
      erase_step(plan.steps, i, source);
    } else if (has(fix.headers, source)) {
      erase_step(plan.steps, i);
    } else {
      ++i;
    }
  }
  Strings done;
  Strings lasting;
  if (!fix.headers.empty()) {
    done.push_back(formatted("left {} to the sources that include it", names_of(fix.headers)));
    lasting.push_back(formatted("take {} out of the sources", names_of(fix.headers)));
  }
  if (!fix.linked.empty()) {
    done.push_back(formatted("gave {} to the linker", names_of(fix.linked)));
    lasting.push_back(formatted("move {} to extra_ldflags", names_of(fix.linked)));
  }
  return {plan, join(done, ", and "), join(lasting, ", and ")};
}

Change edit(const Case& problem, Plan plan, const AddDeviceLink& fix) {
  auto& link = plan.steps.back();
  link.command.insert(find_word(link, fix.step.inputs.front()), literal(fix.step.output));
  link.inputs.push_back(fix.step.output);
  if (fix.links_device_runtime) link.add({"-lcudadevrt"});
  plan.steps.insert(plan.steps.end() - 1, fix.step);
  return {plan, "linked the device code with nvcc -dlink, before the ordinary link",
          problem.request.is_jit
              ? "load() has no such step: keep torchmend, or build in a setup.py with "
                "CUDAExtension(dlink=True)"
              : "pass dlink=True to CUDAExtension; if a kernel launches others, add cudadevrt to "
                "its libraries"};
}

}  // namespace torchmend
