// Checks that no folder hides the headers of this Python or torch. Code that is compiled against
// another version's may load and then misread its objects, so that cannot wait for a failure.

#include "preflight/preflight.hpp"
#include "toolchain/header_shadows.hpp"
#include "toolchain/trial_run.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

std::optional<Shadow> proven_shadow(const CheckInput& input, const Step& step, Headers library) {
  const auto shadow = other_version_of(library, input.machine, input.plan, step);
  if (!shadow || !shadow->has_right_one) return std::nullopt;
  // The stable ABI is the same in the headers of an older Python.
  const bool is_python = library == Headers::python;
  if (is_python && contains(render(step.command), "Py_LIMITED_API")) return std::nullopt;
  const auto header = path::join(shadow->folders.front(), is_python ? "Python.h" : "c10/macros");
  const auto text = preprocess(input.machine, input.plan, step, Text::kept).output;
  return contains(text, header) ? shadow : std::nullopt;
}

}  // namespace

void check_include_path(const CheckInput& input, Findings& findings) {
  const auto& steps = input.plan.steps;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].compiles()) continue;
    auto shadow = proven_shadow(input, steps[i], Headers::python);
    if (!shadow) shadow = proven_shadow(input, steps[i], Headers::torch);
    if (!shadow && input.depth == Depth::compile) {
      shadow = shadow_of_system(input.machine, input.plan, steps[i]);
    }
    if (shadow) return findings.push_back({shadow->diagnostic(), i});
  }
}

}  // namespace torchmend
