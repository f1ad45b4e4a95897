// Chooses fixes for what a source cannot see: an omitted include, torch's hidden half operators, or
// a definition that narrowing has cut.
#include "diagnose/known_includes.hpp"
#include "inspect/loadability.hpp"
#include "repair/choosers.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

bool is_compile_failure(const Case& problem) {
  return problem.step() != nullptr && problem.step()->compiles();
}

std::string file_name(const Case& problem) {
  return path::name(problem.step()->source());
}

}  // namespace

Choice add_omitted_includes(const Case& problem) {
  if (!is_compile_failure(problem)) return {};
  auto plan = problem.plan;
  auto& step = plan.steps[*problem.finding.step];
  Strings added;
  for (const auto& error : problem.step_errors) {
    const std::string header(error.code == Code::include_omitted ? header_declaring(error.subject)
                                                                 : "");
    if (header.empty() || has(values_of(step.options(), {"-include"}), header)) continue;
    step.add({"-include", header});
    added.push_back("<" + header + ">");
  }
  const auto& file = problem.diagnostic().file;
  return editing(problem.plan, plan,
                 formatted("included {} in {}", join(added, ", "), file_name(problem)),
                 formatted("add #include {} to {}", join(added, ", "),
                           file.empty() ? file_name(problem) : file));
}

// The macros also steer overload resolution, so code with any other error keeps them.
Choice lift_half_macros(const Case& problem) {
  if (!is_compile_failure(problem)) return {};
  Strings blamed;
  for (const auto& error : problem.step_errors) {
    if (error.code != Code::half_operators_disabled) return {};
    add_once(blamed, error.subject);
  }
  auto plan = problem.plan;
  Strings flags;
  plan.steps[*problem.finding.step].edit([&](const Option& option) -> std::optional<Strings> {
    if (option.name != "-D" || !has(blamed, option.value)) return std::nullopt;
    add_once(flags, "-U" + option.value);
    return Strings{};
  });
  return editing(problem.plan, plan,
                 formatted("lifted torch's {} for {}", join(blamed, ", "), file_name(problem)),
                 formatted("pass {} to nvcc", join(flags, " ")), {Grade::safe, true});
}

// That a needed definition was cut shows only as an undefined symbol, at the link or the load.
Choice use_full_headers(const Case& problem) {
  const bool is_narrowed =
      problem.machine.settings.speed != SpeedLevel::off && !problem.plan.needs_full_headers;
  // A remembered failure has a proof if the full headers did not mend it.
  if (!is_narrowed || !problem.finding.proof.empty() || !may_be_cut(problem.diagnostic().subject)) {
    return {};
  }
  Fix fix{UseFullHeaders{}};
  fix.recompiles = true;
  return {fix};
}

}  // namespace torchmend
