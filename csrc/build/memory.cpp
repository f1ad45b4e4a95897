#include "build/memory.hpp"

#include "cache/keys.hpp"
#include "cache/manifest.hpp"
#include "diagnose/known_includes.hpp"
#include "model/stored.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// An extra include or macro does no harm after an edit, so these are kept for as long as the
// file still has the name. Other lessons about code need fresh proof after any edit.
bool is_about_a_name(Code code) {
  return code == Code::include_omitted || code == Code::torch_api_removed ||
         code == Code::cuda_api_removed;
}

bool needs_same_inputs(Code code) {
  return code == Code::half_operators_disabled || code == Code::arch_too_old ||
         code == Code::cxx_standard;
}

bool is_still_unmended(System& system, const std::string& directory, const Diagnostic& error) {
  const auto text = system.read(path::join(directory, error.file)).value_or("");
  const auto header = error.code == Code::include_omitted ? header_declaring(error.subject) : "";
  return contains(text, error.subject.substr(error.subject.rfind(':') + 1)) &&
         (header.empty() || !contains(text, formatted("<{}>", header)));
}

}  // namespace

Memory::Memory(Machine& machine, const Plan& captured, const Records& plan_facts)
    : machine_(machine), directory_(captured.directory) {
  auto& system = machine.system;
  Record fingerprint{system.identity(system.mapped_library("libstdc++.so.6")),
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
  key_ = key_of(machine, facts);
}

Lessons Memory::recall() const {
  Lessons lessons;
  for (const auto& row : machine_.store.recall("plans", key_).value_or(Records{})) {
    const auto details = decode_records(field(row, 3)).value_or(Records{});
    auto errors = diagnostics_in(details);
    const auto is_mended = [&](const Diagnostic& error) {
      return is_about_a_name(error.code) && !is_still_unmended(machine_.system, directory_, error);
    };
    if (!errors.empty() && is_mended(errors.front())) continue;
    errors.erase(std::remove_if(errors.begin(), errors.end(), is_mended), errors.end());
    if (errors.empty() || !first_change(machine_.system, details, directory_).empty()) continue;
    Finding finding{errors.front()};
    if (const auto step = leading_number(field(row, 1))) {
      finding.step = static_cast<std::size_t>(*step);
    }
    finding.proof = field(row, 2);
    lessons.push_back({finding, errors});
  }
  return lessons;
}

void Memory::keep(const Lessons& lessons,
                  const std::function<Records(std::size_t)>& inputs_of) const {
  Records rows;
  for (const auto& [finding, errors] : lessons) {
    Records details;
    if (finding.step && needs_same_inputs(finding.diagnostic.code)) {
      details = inputs_of(*finding.step);
    }
    for (const auto& error : errors) details.push_back(to_record(error));
    rows.push_back({"lesson", finding.step ? std::to_string(*finding.step) : "", finding.proof,
                    encode_records(details)});
  }
  if (!rows.empty()) machine_.store.remember("plans", key_, rows);
}

}  // namespace torchmend
