#include "preflight/preflight.hpp"

#include "diagnose/diagnose.hpp"
#include "toolchain/variable_trials.hpp"

namespace torchmend {
namespace {

// A variable can make a sound tool look missing or unfit. It is then the root cause.
void blame_variables(const CheckInput& input, Findings& findings) {
  const auto is_of_tool = [](const Finding& each) {
    return each.is_error() && (each.step || each.diagnostic.code == Code::ninja_not_found);
  };
  const auto first = std::find_if(findings.begin(), findings.end(), is_of_tool);
  if (first == findings.end()) return;
  const auto fault =
      find_variable_fault(input.machine, input.plan, first->step, first->diagnostic.code);
  if (!fault) return;
  const Finding root{fault->cause, first->step, first->blocks};
  const auto follows = [&](const Finding& each) {
    return is_of_tool(each) && each.step == root.step;
  };
  findings.erase(std::remove_if(findings.begin(), findings.end(), follows), findings.end());
  findings.insert(findings.begin(), root);
}

}  // namespace

std::string CheckInput::open_refusal(TorchCheck check) const {
  return request.refused_at(check) && !has(plan.settled, check) ? request.refusals.at(check) : "";
}

Findings preflight(const CheckInput& input) {
  Findings all;
  for (const auto check :
       {check_inputs, check_resources, check_toolkit, check_host_tools, check_architectures,
        check_flags, check_libraries, check_include_path, check_by_trial}) {
    check(input, all);
  }
  Findings distinct;
  for (auto& finding : all) {
    const auto repeats = [&](const Finding& other) {
      return other.diagnostic.code == finding.diagnostic.code &&
             other.diagnostic.subject == finding.diagnostic.subject;
    };
    if (std::none_of(distinct.begin(), distinct.end(), repeats)) {
      distinct.push_back(std::move(finding));
    }
  }
  blame_variables(input, distinct);
  return distinct;
}

std::optional<Finding> proven_by(const Exit& probe, std::size_t step,
                                 const std::vector<Code>& codes) {
  if (probe.status == 0) return std::nullopt;
  auto causes = diagnose(probe.output);
  if (causes.empty() || !has(codes, causes.front().code)) return std::nullopt;
  return Finding{std::move(causes.front()), step};
}

}  // namespace torchmend
