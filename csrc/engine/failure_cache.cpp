#include "engine/failure_cache.hpp"

#include "cache/keys.hpp"
#include "cache/manifest.hpp"
#include "model/stored.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// `details` holds further rows: the manifest and the errors.
struct FailureRow {
  static constexpr const char* kTag = "lesson";
  std::string step;
  std::string proof;
  std::string details;
  std::string command;
  auto fields() { return std::tie(step, proof, details, command); }
};

}  // namespace

FailureCache::FailureCache(Machine& machine, const Plan& captured, const Rows& plan_facts)
    : machine_(machine), directory_(captured.directory), temporary_(machine, captured) {
  auto& system = machine.system;
  const auto& owners = machine.context.owners_libstdcxx;
  Row fingerprint{
      system.identity(owners.empty() ? system.mapped_library("libstdc++.so.6") : owners),
      system.identity("/etc/ld.so.cache"), system.identity("/usr/include/math.h")};
  for (const auto* name : {"MAX_JOBS", "TMPDIR", "LD_LIBRARY_PATH", "TORCH_CUDA_ARCH_LIST"}) {
    fingerprint.push_back(machine.context.variable(name));
  }
  for (const auto& step : captured.steps) {
    for (const auto& folder : values_of(step.options(), {"-isystem", "-L"})) {
      add_once(fingerprint, system.identity(path::join(directory_, folder)));
    }
  }
  auto facts = plan_facts;
  facts.push_back(fingerprint);
  key_ = key_of(machine, temporary_.with_placeholders(facts));
}

KnownFailures FailureCache::recall() const {
  KnownFailures known_failures;
  const auto rows = temporary_.with_paths(machine_.store.recall("plans", key_).value_or(Rows{}));
  for (const auto& row : find_rows<FailureRow>(rows)) {
    const auto details = decode_rows(row.details).value_or(Rows{});
    const auto errors = diagnostics_in(details);
    const Manifest inputs(details);
    if (errors.empty() || !first_change(machine_, inputs, directory_).empty()) continue;
    Finding finding{errors.front()};
    if (const auto step = leading_number(row.step)) {
      finding.step = static_cast<std::size_t>(*step);
    }
    finding.proof = row.proof;
    known_failures.push_back({finding, errors, inputs, row.command});
  }
  return known_failures;
}

void FailureCache::keep(const KnownFailures& known_failures) const {
  Rows rows;
  for (const auto& [finding, errors, inputs, command, advice] : known_failures) {
    auto details = inputs.rows();
    for (const auto& error : errors) details.push_back(to_row(error));
    rows.push_back(to_row(FailureRow{finding.step ? std::to_string(*finding.step) : "",
                                     finding.proof, encode_rows(details), command}));
  }
  if (!rows.empty()) machine_.store.remember("plans", key_, temporary_.with_placeholders(rows));
}

}  // namespace torchmend
