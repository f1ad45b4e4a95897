// Passes a failed build's report to the processes that would otherwise repeat the build: those that
// waited for the builder, and ranks of the same job that arrive late.
//
// Any other call builds again, because the user may have fixed the machine since. So does a call
// whose files are no longer those that failed.
#pragma once

#include <optional>
#include <string>

#include "cache/manifest.hpp"
#include "model/report.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

void share_failure(Machine& machine, const std::string& key, const std::string& token,
                   const Report& report, const Manifest& inputs);

std::optional<Report> shared_failure(Machine& machine, const std::string& key,
                                     const std::string& directory, const Strings& awaited_tokens,
                                     bool is_first_call);

}  // namespace torchmend
