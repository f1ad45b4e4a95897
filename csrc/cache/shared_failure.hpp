// Hands a builder's failure to those who would otherwise repeat it: the processes that waited for
// that builder, and ranks of the same job that arrive late. Any later call builds again.
#pragma once

#include <optional>
#include <string>

#include "model/report.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

void share_failure(Machine& machine, const std::string& key, const std::string& token,
                   const Report& report);

std::optional<Report> shared_failure(Machine& machine, const std::string& key,
                                     const Strings& awaited_tokens, bool is_first_call);

}  // namespace torchmend
