#include "model/plan.hpp"

#include <set>

#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

std::string Step::program() const {
  return command.empty() ? "" : command[program_index(command)].text;
}

bool Step::links() const {
  const auto stops_early = [](const Word& word) { return is_one_of(word.text, {"-c", "-E"}); };
  return kind == StepKind::link ||
         (kind == StepKind::cxx && std::none_of(command.begin(), command.end(), stops_early));
}

void Step::set_program(const std::string& program) {
  command.at(program_index(command)) = literal(program);
}

void Step::add(const Strings& words) {
  append(command, literals(words));
}

void Step::rename_file(const std::string& from, const std::string& to) {
  const auto word = std::find_if(command.rbegin(), command.rend(),
                                 [&](const Word& each) { return each.text == from; });
  if (word != command.rend()) *word = literal(to);
  if (const auto input = std::find(inputs.rbegin(), inputs.rend(), from); input != inputs.rend()) {
    *input = to;
  } else if (output == from) {
    output = to;
  } else if (depfile == from) {
    depfile = to;
  }
}

const Step* Plan::first(StepKind kind) const {
  for (const auto& step : steps) {
    if (step.kind == kind) return &step;
  }
  return nullptr;
}

Plan Plan::with_earlier_steps() const {
  auto whole = *this;
  whole.steps.clear();
  for (const auto& step : choices.earlier_steps) {
    if (has(steps.back().inputs, step.output)) whole.steps.push_back(step);
  }
  append(whole.steps, steps);
  return whole;
}

ObjectFiles Plan::objects() const {
  const auto absolute = [&](const std::string& file) {
    return path::normal(path::join(directory, file));
  };
  ObjectFiles found;
  if (steps.empty() || steps.back().compiles()) return found;
  std::map<std::string, std::string> sources;
  for (const auto* makers : {&choices.earlier_steps, &steps}) {
    for (const auto& step : *makers) {
      if (step.compiles()) sources[absolute(step.output)] = absolute(step.source());
    }
  }
  for (const auto& input : steps.back().inputs) {
    if (ends_with(input, ".o")) found.push_back({absolute(input), sources[absolute(input)]});
  }
  return found;
}

void Plan::rename_output(std::size_t step, const std::string& output) {
  const auto old_output = steps[step].output;
  if (const auto depfile = steps[step].depfile; !depfile.empty()) {
    steps[step].rename_file(depfile, output + ".d");
  }
  steps[step].rename_file(old_output, output);
  for (auto& reader : steps) {
    if (!reader.compiles() && has(reader.inputs, old_output)) {
      reader.rename_file(old_output, output);
    }
  }
}

bool same_cause(const Finding& a, const Finding& b) {
  return a.diagnostic.code == b.diagnostic.code && a.diagnostic.subject == b.diagnostic.subject &&
         a.step == b.step;
}

bool differs_at(const Plan& a, const Plan& b, std::optional<std::size_t> step) {
  const bool step_differs =
      step && (a.steps.size() != b.steps.size() || !(a.steps[*step] == b.steps[*step]));
  return step_differs || a.jobs != b.jobs || a.environment != b.environment ||
         a.choices.variables != b.choices.variables;
}

Strings distinct_outputs(Strings outputs) {
  std::set<std::string> taken(outputs.begin(), outputs.end());
  std::set<std::string> seen;
  for (auto& output : outputs) {
    if (seen.insert(output).second) continue;
    const auto base = output.substr(0, output.rfind('.'));
    const auto extension = output.substr(base.size());
    for (int number = 2; !taken.insert(output).second; ++number) {
      output = formatted("{}.{}{}", base, number, extension);
    }
  }
  return outputs;
}

}  // namespace torchmend
