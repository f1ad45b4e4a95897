// Hands a builder's failure to those who would otherwise repeat it: the processes that waited for
// that builder, and ranks of the same job that arrive late. Any later call builds again,
// and so does one whose files are no longer those that failed.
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
