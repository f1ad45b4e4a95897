#include "inspect/blame.hpp"

#include "diagnose/diagnose.hpp"
#include "diagnose/known_includes.hpp"
#include "diagnose/source/details.hpp"
#include "diagnose/text/canonical.hpp"
#include "diagnose/text/names.hpp"
#include "toolchain/trial_run.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// The codes that a rule gives to an ordinary error, only because of the header that it is in.
bool is_guessed_from_header(const Diagnostic& error) {
  const auto code = error.code;
  // A library that stops the compiler on purpose has said itself what it needs.
  const bool is_refusal =
      contains_any(error.evidence, {"#error", "fatal error", "internal compiler"});
  return error.is_in_library() && !is_refusal &&
         (code == Code::toolchain_clash || code == Code::compiler_too_old ||
          code == Code::cxx_standard || code == Code::toolkit_too_old ||
          (!error.trail.is_use && (code == Code::source_error || code == Code::include_omitted ||
                                   code == Code::dependency_version)));
}

// The project's own -D flags count as its code: -DN=8 breaks any header that has a parameter N.
Step without_users_macros(Step step, Includes& includes) {
  step.edit([&](const Option& option) -> std::optional<Strings> {
    const bool is_users_macro =
        option.name == "-D" &&
        !starts_with_any(option.value, {"__", "_GLIBCXX", "TORCH_", "PYBIND11_"});
    const bool is_users_header = option.name == "-include" && contains(option.value, ".") &&
                                 !includes.is_library(option.value);
    return is_users_macro || is_users_header ? std::optional(Strings{}) : std::nullopt;
  });
  return step;
}

bool headers_fail_alone(Machine& machine, const Plan& plan, const Step& step, Includes& includes,
                        const Trail& trail) {
  const auto source = includes.libraries_up_to(trail.is_use ? "" : trail.header.file);
  const auto exit = try_step_on(machine, plan, without_users_macros(step, includes), source);
  return exit.status != 0 && contains(exit.output, path::name(trail.header.file));
}

void blame_headers(const Step& step, Diagnostic& error) {
  error.trail.fails_alone = true;
  error.notes.emplace_back("the same headers fail with none of your code");
  if (error.code != Code::source_error) return;
  if (logs::owner_of(error.trail.header.file) == logs::Owner::system) {
    error.code = Code::toolchain_clash;
    error.subject = path::name(error.trail.header.file);
    error.message = formatted("the compiler cannot read the system's header {}", error.subject);
    error.help = default_help(error.code);
    return;
  }
  error.help = formatted(
      "either this header {}, or it does not fit this compiler; the error does not show which",
      step.runs_nvcc() ? "needs another before it" : "is for .cu files or needs another before it");
}

bool is_already_included(const Diagnostic& error, Includes& includes) {
  const std::string header(header_declaring(error.subject));
  const Place place{error.file, error.line};
  const bool is_of_c = !contains(error.subject, "::") && starts_with(header, "c");
  return includes.has_before(header, place) ||
         (is_of_c && includes.has_before(header.substr(1) + ".h", place));
}

// Errors at the end of the file, or in what nvcc made of it, come with no place of the user's.
void place_in_source(Machine& machine, const Plan& plan, const Step& step, Diagnostic& error) {
  if (!error.file.empty() && !contains(error.file, "tmpxft_")) return;
  const auto text = machine.system.read(path::join(plan.directory, step.source())).value_or("");
  const auto code = text.substr(0, text.find_last_not_of(" \r\n") + 1);
  const auto last_line = static_cast<int>(std::count(code.begin(), code.end(), '\n')) + 1;
  error.file = step.source();
  error.line = starts_with(error.evidence, logs::kEndOfSource) ? last_line : 0;
  error.column = 0;
  error.snippet.clear();
}

}  // namespace

void blame_source(Diagnostic& error) {
  if (error.code != Code::source_error) {
    error.code = Code::source_error;
    logs::use_compilers_words(logs::canonical(error.compilers_words()), error);
    if (error.is_in_library()) error.subject.clear();
  }
  logs::move_to_users_line(error);
}

void settle_blame(Machine& machine, const Plan& plan, const Step& step, Includes& includes,
                  Diagnostic& error, bool is_first) {
  auto& trail = error.trail;
  if (is_guessed_from_header(error)) {
    // nvcc prints no chain of includes.
    if (trail.user.file.empty())
      trail.user = includes.leading_to(trail.header.file).value_or(Place{});
    const auto impostor = is_first ? includes.impostor() : "";
    if (!impostor.empty() && !trail.is_use) {
      blame_source(error);
      error.help = formatted("rename {}: it hides the system's header of that name", impostor);
    } else if (is_first && headers_fail_alone(machine, plan, step, includes, trail)) {
      blame_headers(step, error);
      if (family_of(error.code) == Family::compile) logs::move_to_users_line(error);
    } else if (is_first || trail.is_use) {
      blame_source(error);
      if (trail.is_use) return;
      error.help =
          "the header compiles by itself, so look at the code before this line, and at "
          "the macros that it and the -D flags define";
    }
  } else if (error.code == Code::include_omitted && is_already_included(error, includes)) {
    blame_source(error);
  }
  if (error.code == Code::source_error) place_in_source(machine, plan, step, error);
}

}  // namespace torchmend
