#include "preflight/preflight.hpp"

#include "diagnose/diagnose.hpp"

namespace torchmend {

std::string CheckInput::open_refusal(TorchCheck check) const {
  return request.refused_at(check) && !has(plan.settled, check) ? request.refusals.at(check) : "";
}

Findings preflight(const CheckInput& input) {
  Findings all;
  for (const auto check : {check_inputs, check_resources, check_toolkit, check_host_tools,
                           check_architectures, check_flags, check_libraries, check_by_trial}) {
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
