// Gives compiles the flags that a compiler or the linker has asked for.

#include "diagnose/wanted_flags.hpp"

#include "repair/choosers.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/trial_run.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

std::string spelled_for(const Step& step, const std::string& flag) {
  const bool is_hosts = starts_with_any(flag, {"-f", "-W", "-m"}) &&
                        !starts_with(flag, "-ftemplate-depth");  // nvcc hands that one on
  return step.runs_nvcc() && is_hosts ? "-Xcompiler=" + flag : flag;
}

// True if the step has the flag, or for a limit one that is at least as high.
bool has_flag(const Step& step, const std::string& flag) {
  const auto words = texts_of(step.command);
  if (has(words, spelled_for(step, flag))) return true;
  const auto wanted = leading_number(after(flag, "="));
  const auto* row = wanted_flag(flag);
  if (row == nullptr || !row->is_limit || !wanted) return false;
  return std::any_of(words.begin(), words.end(), [&](const std::string& word) {
    return leading_number(after(word, std::string(before(flag, "=")) + "=")) >= wanted;
  });
}

bool is_safe(const std::string& flag) {
  return wanted_flag(flag) != nullptr || starts_with_any(flag, {"-Wno-", "-diag-suppress"});
}

Diagnostic without_end(Diagnostic error) {
  error.code = Code::source_error;
  error.help = formatted(
      "it fails even with {}, so look for a recursion or loop that never ends; if it does end, "
      "pass a higher limit",
      error.subject);
  error.subject.clear();
  return error;
}

Choice as_c_sources(const Case& problem, const std::function<bool(const Step&)>& is_chosen) {
  const auto whole = problem.plan.with_earlier_steps();
  auto plan = whole;
  Strings names;
  for (auto& step : plan.steps) {
    if (!is_c_compiled_as_cxx(step) || !is_chosen(step)) continue;
    step = as_c(step);
    names.push_back(path::name(step.source()));
  }
  const auto files = join(names, ", ");
  auto choice =
      editing(whole, plan, formatted("compiled {} as C, where torch takes it for C++", files),
              formatted("make {} valid C++, with its functions declared extern \"C\"", files));
  if (choice.fix) choice.fix->recompiles = true;
  return choice;
}

}  // namespace

Choice add_wanted_flags(const Case& problem) {
  const auto* failed = problem.step();
  const auto& first = problem.diagnostic();
  if (failed == nullptr || !failed->compiles()) return {};
  if (first.subject == kAsC) {
    return as_c_sources(problem, [&](const Step& step) { return step == *failed; });
  }
  if (const auto* row = wanted_flag(first.subject);
      row != nullptr && has_flag(*failed, first.subject)) {
    Choice choice;
    if (row->is_limit) choice.cause = without_end(first);
    return choice;
  }
  if (!is_safe(first.subject)) return {};
  // Every file of that kind gets them, as it would from the permanent fix.
  auto plan = problem.plan;
  Strings added;
  for (const auto& error : problem.step_errors) {
    const auto& flag = error.subject;
    if (error.code != Code::flag_missing || !is_safe(flag) || flag == kRelocatable) continue;
    for (auto& step : plan.steps) {
      if (step.kind != failed->kind || has_flag(step, flag)) continue;
      step.remove({before(flag, "=") == "-ftemplate-depth" ? "-ftemplate-depth" : flag});
      step.add({spelled_for(step, flag)});
      add_once(added, spelled_for(step, flag));
    }
  }
  const auto flags = join(added, " ");
  return editing(problem.plan, plan, "added " + flags,
                 formatted("pass {} to {}", flags, failed->runs_nvcc() ? "nvcc" : "the compiler"));
}

// A C file that compiles as C++ gives its functions mangled names, which C callers do not find.
Choice compile_definition_as_c(const Case& problem) {
  const auto& symbol = problem.diagnostic().subject;
  if (starts_with(symbol, "_Z") || !is_identifier(symbol) || problem.plan.steps.empty()) return {};
  return as_c_sources(problem, [&](const Step& step) {
    if (!mentions(problem, step, symbol)) return false;
    const auto assembly = compile_as_strict_c(problem.machine, problem.plan, step);
    return assembly && contains(*assembly, formatted("\n{}:", symbol));
  });
}

Choice compile_for_shared_library(const Case& problem) {
  if (problem.step() == nullptr || problem.step()->kind != StepKind::link) return {};
  const auto& subject = problem.diagnostic().subject;
  const auto whole = problem.plan.with_earlier_steps();
  // With CUDA code, what is too large is most often its GPU code, which no code model helps.
  const bool has_large_data =
      starts_with(subject, "R_X86_64_") && whole.first(StepKind::cuda) == nullptr;
  if (subject != "-fPIC" && !has_large_data) return {};
  auto plan = whole;
  for (auto& step : plan.steps) {
    if (step.kind != StepKind::cxx) continue;
    const auto original = step;
    if (has_large_data) {
      if (!contains(render(step.command), "-mcmodel=")) step.add({"-mcmodel=medium"});
      continue;
    }
    step.remove({"-fno-PIC", "-fno-pic", "-fPIE", "-fpie", "-fno-PIE", "-fno-pie"});
    if (!(step == original)) step.add({"-fPIC"});
  }
  auto choice = has_large_data
                    ? editing(whole, plan, "added -mcmodel=medium, for more than 2 GiB of data",
                              "pass -mcmodel=medium to the compiler")
                    : editing(whole, plan, "left out the flag that undoes torch's -fPIC",
                              "remove -fPIE or -fno-PIC from the flags");
  if (choice.fix) choice.fix->recompiles = true;
  return choice;
}

}  // namespace torchmend
