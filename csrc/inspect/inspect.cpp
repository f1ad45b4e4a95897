#include "inspect/inspect.hpp"

#include "diagnose/diagnose.hpp"
#include "inspect/blame.hpp"
#include "inspect/source_line.hpp"
#include "inspect/source_scanner.hpp"
#include "inspect/surroundings.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Each look at the sources costs a scan, and so many errors are no longer independent ones.
constexpr std::size_t kMostInspected = 50;

Diagnostics errors_among(Diagnostics diagnostics) {
  const auto is_warning = [](const Diagnostic& each) { return each.severity != Severity::error; };
  diagnostics.erase(std::remove_if(diagnostics.begin(), diagnostics.end(), is_warning),
                    diagnostics.end());
  return diagnostics;
}

// A header may pick up one of the project's templates, such as an operator for any two types. Then
// the error in that template shows the mistake, although nvcc reports the header's first.
void put_own_template_first(Diagnostics& errors, std::string_view output) {
  if (errors.size() < 2 || errors[0].trail.is_use || errors[1].is_in_library()) return;
  const auto header = errors[0].trail.header;
  const auto trail = before(after(output, errors[1].evidence), "): error");
  if (!contains(trail, formatted(" at line {} of {}", header.line, header.file))) return;
  errors[1].notes.push_back(
      formatted("{}:{} picks up this template; limit it to your own types, or to your namespace",
                header.file, header.line));
  errors.erase(errors.begin());
}

Diagnostics errors_of_compile(Machine& machine, const Plan& plan, const Step& step,
                              std::string_view output) {
  Includes includes(machine, plan, step);
  auto errors = errors_among(diagnose(output, LogOrigin::captured, [&](std::string_view file) {
    return includes.is_library(file);
  }));
  put_own_template_first(errors, output);
  for (std::size_t i = 0; i < std::min(errors.size(), kMostInspected); ++i) {
    auto& error = errors[i];
    if (i == 0 && error.code == Code::source_error)
      inspect_name(machine, plan, step, output, error);
    inspect_strictness(machine, plan, step, i == 0, error);
    if (!recognise_old_source(machine, plan, step, error)) {
      settle_blame(machine, plan, step, includes, error, i == 0);
    }
    if (error.code == Code::dependency_version) inspect_dependency(machine, plan, step, error);
    const auto file = path::join(plan.directory, error.file);
    if (error.line > 0 && machine.system.is_file(file) &&
        (error.code == Code::source_error || !includes.is_library(error.file))) {
      quote_source(machine.system.read(file).value_or(""), error);
    }
  }
  inspect_instruction_sets(machine, step, errors);
  // After a mistake, what a header says while it is only being read follows from that mistake.
  const auto follows = [](const Diagnostic& each) {
    return each.is_in_library() && !each.trail.is_use;
  };
  if (!errors.empty() && errors.front().code == Code::source_error) {
    errors.erase(std::remove_if(errors.begin() + 1, errors.end(), follows), errors.end());
  }
  return errors;
}

}  // namespace

Diagnostics errors_of(Machine& machine, const Plan& plan, std::optional<std::size_t> step,
                      std::string_view output, const ObjectFiles& objects) {
  const bool compiles = step && plan.steps[*step].compiles();
  auto errors = compiles ? errors_of_compile(machine, plan, plan.steps[*step], output)
                         : errors_among(diagnose(output));
  for (auto& error : errors) {
    inspect_symbol(machine, true, error, objects);
    inspect_module_name(machine, objects, error);
  }
  const auto first = errors.empty() ? Diagnostic{} : errors.front();
  if (const auto cause = cause_in_surroundings(machine, plan, step, output, first)) return {*cause};
  return errors;
}

}  // namespace torchmend
