// Repairs for omitted includes and for torch's hidden half operators. Each changes only the flags
// of the file that failed.
#include "diagnose/known_includes.hpp"
#include "repair/repairs.hpp"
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

MaybeRemedy add_omitted_includes(const Case& problem) {
  if (!is_compile_failure(problem)) return std::nullopt;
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
  if (added.empty()) return std::nullopt;
  const auto& file = problem.diagnostic().file;
  return remedy_for(problem, plan,
                    formatted("included {} in {}", join(added, ", "), file_name(problem)),
                    formatted("add #include {} to {}", join(added, ", "),
                              file.empty() ? file_name(problem) : file));
}

// The macros also steer overload resolution, so code with any other error keeps them.
MaybeRemedy lift_half_macros(const Case& problem) {
  if (!is_compile_failure(problem)) return std::nullopt;
  Strings blamed;
  for (const auto& error : problem.step_errors) {
    if (error.code != Code::half_operators_disabled) return std::nullopt;
    add_once(blamed, error.subject);
  }
  auto plan = problem.plan;
  Strings flags;
  plan.steps[*problem.finding.step].edit([&](const Option& option) -> std::optional<Strings> {
    if (option.name != "-D" || !has(blamed, option.value)) return std::nullopt;
    add_once(flags, "-U" + option.value);
    return Strings{};
  });
  if (flags.empty()) return std::nullopt;
  auto remedy = remedy_for(
      problem, plan, formatted("lifted torch's {} for {}", join(blamed, ", "), file_name(problem)),
      formatted("pass {} to nvcc", join(flags, " ")));
  remedy.may_break = true;
  return remedy;
}

}  // namespace torchmend
