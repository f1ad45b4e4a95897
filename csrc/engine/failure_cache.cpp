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

FailureCache::FailureCache(Machine& machine, const Plan& captured, const Rows& plan_facts,
                           const std::string& project)
    : machine_(machine), directory_(captured.directory) {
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
  const Relocation own(machine, captured, "", false);
  slots_.push_back({own, own.key_of(facts)});
  const auto& steps = captured.steps;
  if (machine.settings.trust_shared_cache &&
      std::any_of(steps.begin(), steps.end(), std::mem_fn(&Step::compiles))) {
    const Relocation shared(machine, captured, project, true);
    const auto list = machine.context.variable("TORCH_CUDA_ARCH_LIST");
    slots_.push_back({shared, shared.compile_key({fact("TORCH_CUDA_ARCH_LIST", list)}), true});
  }
}

KnownFailures FailureCache::recall() const {
  const auto own = recall(slots_.front());
  return own.empty() && slots_.size() > 1 ? recall(slots_.back()) : own;
}

KnownFailures FailureCache::recall(const Slot& slot) const {
  KnownFailures known_failures;
  for (const auto& row : machine_.store.recall("plans", slot.key).value_or(Rows{})) {
    const auto inputs =
        slot.relocation.inputs_in(decode_rows(from_row<FailureRow>(row).details).value_or(Rows{}));
    if (!inputs || !first_change(machine_, *inputs, directory_).empty()) continue;
    const auto failure = from_row<FailureRow>(slot.relocation.with_paths({row}).front());
    const auto errors = diagnostics_in(decode_rows(failure.details).value_or(Rows{}));
    if (errors.empty()) continue;
    Finding finding{errors.front()};
    if (const auto step = leading_number(failure.step)) {
      finding.step = static_cast<std::size_t>(*step);
    }
    finding.proof = failure.proof;
    known_failures.push_back({finding, errors, *inputs, failure.command});
  }
  return known_failures;
}

void FailureCache::keep(const KnownFailures& known_failures) const {
  for (const auto& [relocation, key, is_shared] : slots_) {
    Rows rows;
    for (const auto& [finding, errors, inputs, command, advice] : known_failures) {
      if (is_shared && (!finding.step || finding.diagnostic.line == 0)) continue;
      Rows others;
      for (const auto& error : errors) others.push_back(to_row(error));
      rows.push_back(to_row(FailureRow{
          finding.step ? std::to_string(*finding.step) : "", finding.proof,
          encode_rows(relocation.stored(inputs, others)), relocation.with_placeholders(command)}));
    }
    if (!rows.empty()) machine_.store.remember("plans", key, rows);
  }
}

}  // namespace torchmend
