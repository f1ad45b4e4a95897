// Chooses the link flags that a build lacks or misspells: a library that defines a missing symbol,
// and a compiler flag whose runtime the link must bring.

#include "inspect/inspect.hpp"
#include "repair/choosers.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Compilers call these themselves, so no header says where they are.
constexpr std::pair<std::string_view, std::string_view> kRuntimes[] = {
    {"__atomic_", "-latomic"},
    {"__ubsan_", "-fsanitize=undefined"},
    {"_ITM_", "-fgnu-tm"},
};

Choice linking_with(const Case& problem, const std::string& flag) {
  if (problem.plan.steps.empty() || !problem.plan.steps.back().links()) return {};
  auto plan = problem.plan;
  auto& link = plan.steps.back();
  if (!has(texts_of(link.command), flag)) link.add({flag});
  return editing(problem.plan, plan, "linked with " + flag,
                 formatted("add {} to the link flags", flag));
}

bool is_installed(const Case& problem, const std::string& name) {
  const auto cuda = problem.cuda();
  const auto found =
      find_library(problem.machine, problem.plan, name, cuda ? cuda->major_part() : 0).candidates;
  return std::any_of(found.begin(), found.end(),
                     [](const Library& each) { return each.problem.empty(); });
}

}  // namespace

Choice link_defining_library(const Case& problem) {
  const auto& symbol = problem.diagnostic().subject;
  if (problem.plan.steps.empty() || (problem.step() != nullptr && !problem.step()->links()))
    return {};
  for (const auto& [prefix, flag] : kRuntimes) {
    if (starts_with(symbol, prefix)) return linking_with(problem, std::string(flag));
  }
  if (starts_with_any(symbol, {"__asan_", "__tsan_"})) {
    return {std::nullopt,
            formatted("this sanitizer must be loaded before Python: remove -fsanitize, or start "
                      "Python with LD_PRELOAD=$(gcc -print-file-name=lib{}.so)",
                      symbol.substr(2, 4))};
  }
  const auto name = library_for_symbol(problem.machine, symbol);
  if (name.empty() || has(problem.tools.libraries, name)) return {};
  return linking_with(problem, "-l" + name);
}

// With -flto, clang's objects hold its own intermediate code, which only such a link can read.
Choice link_optimised_objects(const Case& problem) {
  if (problem.plan.steps.empty()) return {};
  const auto object = path::stem(problem.diagnostic().file);
  for (const auto& step : problem.plan.with_earlier_steps().steps) {
    if (step.kind != StepKind::cxx || path::stem(step.output) != object) continue;
    for (const auto& option : step.options()) {
      if (starts_with(option.name, "-flto")) return linking_with(problem, option.name);
    }
  }
  return {};
}

// People write a library's file name, or its whole path, where the linker wants the bare name.
Choice respell_library(const Case& problem) {
  if (problem.step() == nullptr || !problem.step()->links()) return {};
  const auto& subject = problem.diagnostic().subject;
  auto plan = problem.plan;
  std::string written;
  std::string meant;
  plan.steps[*problem.finding.step].edit([&](const Option& option) -> std::optional<Strings> {
    const auto& value = option.value;
    if (option.name != "-l" || starts_with(value, ":") || !ends_with(value, subject)) {
      return std::nullopt;
    }
    const auto file = starts_with(value, "lib") ? value : "lib" + value;
    const bool has_suffix = ends_with_any(value, {".a", ".so"}) || contains(value, ".so.");
    const auto name = has_suffix ? ":" + file : file.substr(3);
    if (contains(value, "/") && problem.machine.system.is_file(path::join(plan.directory, value))) {
      meant = value;
    } else if (name != value && !is_installed(problem, value) && is_installed(problem, name)) {
      meant = "-l" + name;
    } else {
      return std::nullopt;
    }
    written = "-l" + value;
    return Strings{meant};
  });
  return editing(problem.plan, plan, formatted("read {} as {}", written, meant),
                 formatted("write {} in the link flags, in place of {}", meant, written));
}

}  // namespace torchmend
