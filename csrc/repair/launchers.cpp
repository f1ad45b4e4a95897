// Repairs a CC or CXX that is not one program, as in CC="ccache gcc", where one is expected.

#include "repair/choosers.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// The words of a variable such as CC="ccache gcc -m64", without its launchers.
Strings without_launchers(const Command& words) {
  const auto texts = texts_of(words);
  return {texts.begin() + static_cast<std::ptrdiff_t>(program_index(words)), texts.end()};
}

void separate_in_program(Machine& machine, Step& step) {
  const auto index = program_index(step.command);
  // A file of settings leaves quotes, a tilde or a line end in the value, where a shell would not.
  auto value = std::string(trim(step.program()));
  if (starts_with(value, "~/")) value.replace(0, 1, shell_quote(machine.context.variable("HOME")));
  const auto words = split_command(value).value_or(Command{});
  if (words.empty() || words.front().text == step.program() ||
      machine.which(without_launchers(words).front()).empty()) {
    return;
  }
  // Torch may have put a launcher of its own in front; one is enough.
  const auto from = is_launcher(words.front().text) ? 0 : index;
  const auto at = [&](std::size_t i) {
    return step.command.begin() + static_cast<std::ptrdiff_t>(i);
  };
  step.command.insert(step.command.erase(at(from), at(index + 1)), words.begin(), words.end());
}

void separate_in_ccbin(Machine& machine, Step& step) {
  const auto cc = machine.context.variable("CC");
  const auto words = split_command(cc).value_or(Command{});
  for (const auto& option : step.options()) {
    if (option.name != "-ccbin") continue;
    const auto at = step.command.begin() + static_cast<std::ptrdiff_t>(option.at);
    if (starts_with(option.value, "-") || option.value.empty()) {  // CC is set, but empty
      step.command.erase(
          at, at + (option.value.empty() ? static_cast<std::ptrdiff_t>(option.words) : 1));
    } else if (words.size() > 1 && option.words == 2 &&
               is_one_of(option.value, {cc, words.front().text})) {
      // load() lets the shell split the variable; setuptools passes it as one word.
      const auto count =
          option.value == cc ? 1 : std::min(words.size(), step.command.size() - option.at - 1);
      const auto own = without_launchers(words);
      Strings replacement{own.front()};
      for (std::size_t i = 1; i < own.size(); ++i) append(replacement, {"-Xcompiler", own[i]});
      const auto fresh = literals(replacement);
      step.command.insert(step.command.erase(at + 1, at + 1 + static_cast<std::ptrdiff_t>(count)),
                          fresh.begin(), fresh.end());
    }
    break;
  }
}

}  // namespace

Choice separate_launcher(const Case& problem) {
  if (problem.step() == nullptr) return {};
  const bool for_nvcc = problem.step()->runs_nvcc();
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    if (step.dialect() != problem.step()->dialect()) continue;
    (for_nvcc ? separate_in_ccbin : separate_in_program)(problem.machine, step);
  }
  const std::string variable = for_nvcc ? "CC" : "CXX";
  return editing(
      problem.plan, plan, formatted("took the compiler's own name out of {}", variable),
      formatted("set {} to one program, with no launcher, flags or quotes, or unset it", variable));
}

}  // namespace torchmend
