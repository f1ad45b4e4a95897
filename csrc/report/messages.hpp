// Renders diagnostics, failures and repair notices as text for people. A `note` line states a fact
// and a `help` line an action. A failure's message is kept short, and names the file that holds the
// whole log.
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
