#include "build/memory.hpp"

#include "cache/keys.hpp"
#include "cache/manifest.hpp"
#include "model/stored.hpp"
#include "util/path.hpp"

namespace torchmend {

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
  facts.push_back({"with inputs"});  // release 0.1.0 kept none, so its memories are not read
  key_ = key_of(machine, facts);
}

Lessons Memory::recall() const {
  Lessons lessons;
  for (const auto& row : machine_.store.recall("plans", key_).value_or(Records{})) {
    const auto details = decode_records(field(row, 3)).value_or(Records{});
    const auto errors = diagnostics_in(details);
    const Manifest inputs(details);
    if (errors.empty() || !first_change(machine_, inputs, directory_).empty()) continue;
    Finding finding{errors.front()};
    if (const auto step = leading_number(field(row, 1))) {
      finding.step = static_cast<std::size_t>(*step);
    }
    finding.proof = field(row, 2);
    lessons.push_back({finding, errors, inputs, field(row, 4)});
  }
  return lessons;
}

void Memory::keep(const Lessons& lessons) const {
  Records rows;
  for (const auto& [finding, errors, inputs, command] : lessons) {
    // Fewer jobs, or another temporary folder, give the same code whatever the files hold.
    const bool needs_inputs = family_of(finding.diagnostic.code) != Family::resource;
    auto details = (needs_inputs ? inputs : Manifest()).rows();
    for (const auto& error : errors) details.push_back(to_record(error));
    rows.push_back({"lesson", finding.step ? std::to_string(*finding.step) : "", finding.proof,
                    encode_records(details), command});
  }
  if (!rows.empty()) machine_.store.remember("plans", key_, rows);
}

}  // namespace torchmend
