// Text for people. `note` states a fact and `help` an action.
#pragma once

#include <string>

#include "model/report.hpp"

namespace torchmend {

constexpr std::size_t kMostMessageLines = 25;

std::string render_diagnostic(const Diagnostic& diagnostic);
// An exception's message: `headline` as torch had it, then the cause, in kMostMessageLines at most.
std::string render_failure(const std::string& headline, const Report& report);
std::string render_notice(const Repair& repair);

}  // namespace torchmend
