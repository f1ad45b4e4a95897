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

// Stores the report under the lease's `key`. `token` is that of the builder's lease.
void share_failure(Machine& machine, const std::string& key, const std::string& token,
                   const Report& report, const Manifest& inputs);

// The stored report, if this process waited for its builder or is a late rank of the same job.
std::optional<Report> shared_failure(Machine& machine, const std::string& key,
                                     const std::string& directory, const Strings& awaited_tokens,
                                     bool is_first_call);

}  // namespace torchmend
