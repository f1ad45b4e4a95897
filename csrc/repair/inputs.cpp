// Repairs for sources that are none or share an object file, and for paths that the tools mangle or
// do not find.

#include "preflight/preflight.hpp"
#include "repair/choosers.hpp"
#include "repair/wording.hpp"
#include "toolchain/relative_paths.hpp"
#include "toolchain/trial_run.hpp"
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

// Those of `headers` that none of the other sources includes. Their code would be lost.
Strings never_included(const Case& problem, const Strings& headers, const Strings& linked) {
  auto& machine = problem.machine;
  const auto real = [&](std::string_view file) {
    return machine.system.real_path(path::join(problem.plan.directory, file));
  };
  auto left = headers;
  for (const auto& step : problem.plan.steps) {
    if (left.empty()) break;
    if (!step.compiles() || has(headers, step.source()) || has(linked, step.source())) continue;
    const auto text = preprocess(machine, problem.plan, step, Text::kept).output;
    for (const auto& line : split(text, "\n")) {
      if (!starts_with(line, "# 1 \"")) continue;  // the preprocessor enters a file
      const auto file = before(after(line, "\""), "\"");
      const auto is_it = [&](const std::string& header) {
        return path::name(header) == path::name(file) && real(header) == real(file);
      };
      left.erase(std::remove_if(left.begin(), left.end(), is_it), left.end());
    }
  }
  return left;
}

}  // namespace

Choice skip_other_files(const Case& problem) {
  if (problem.plan.first(StepKind::link) == nullptr) return {};
  SkipSources skip;
  for (const auto& step : problem.plan.steps) {
    if (!step.compiles() || has_option(step.options(), "-x")) continue;
    const auto source = step.source();
    if (ends_with_any(source, {".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".tpp"})) {
      add_once(skip.headers, source);
    } else if (ends_with_any(source, {".o", ".a", ".so"})) {
      add_once(skip.linked, source);
    }
  }
  const auto& subject = problem.diagnostic().subject;
  if (!has(skip.headers, subject) && !has(skip.linked, subject)) return {};
  const auto lost = never_included(problem, skip.headers, skip.linked);
  if (lost.empty()) return {Fix{skip}};
  return {std::nullopt,
          "take the headers out of the sources, and #include each whose code is needed",
          {"no source includes " + join(lost, ", ")}};
}

Choice anchor_relative_paths(const Case& problem) {
  const auto* failed = problem.step();
  const auto& subject = problem.diagnostic().subject;
  if (failed == nullptr || subject.empty()) return {};
  auto& system = problem.machine.system;
  auto plan = problem.plan;
  Strings written;
  bool helps = false;
  for (auto& step : plan.steps) {
    if (step.compiles() != failed->compiles()) continue;
    const auto original = step;
    step.edit([&](const Option& option) -> std::optional<Strings> {
      const auto meant = meant_path(problem.machine, problem.plan, original, option);
      if (meant.empty()) return std::nullopt;
      add_once(written, option.value);
      helps |= system.is_file(meant) ? contains(option.value, subject)
               : option.name == "-L" ? !library_in(system, {meant}, subject).empty()
                                     : system.is_file(path::join(meant, subject));
      return option.name.empty() ? Strings{meant} : respelled(option, meant);
    });
  }
  if (!helps) return {};
  const auto paths = join(written, ", ");
  return editing(problem.plan, plan,
                 formatted("looked for {} in {}, and not in the build folder", paths,
                           problem.machine.context.working_directory),
                 formatted("give {} as an absolute path in the flags", paths));
}

Choice rename_objects(const Case& /*problem*/) {
  return {Fix{RenameObjects{}}};
}

Choice protect_paths(const Case& problem) {
  const CheckInput input{problem.request, problem.machine, problem.plan};
  // The plan was read with its paths intact, so only torch's own commands were mangled.
  if (!input.open_refusal(TorchCheck::paths).empty()) return {Fix{SkipCheck{TorchCheck::paths}}};
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    if (step.runs_nvcc()) give_nvcc_aliases(problem.machine, step);
  }
  return editing(problem.plan, plan, "gave nvcc plainly named links to such paths", kUsePlainPaths);
}

}  // namespace torchmend
