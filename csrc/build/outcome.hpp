// The last touches that every kind of build gives its report.
#pragma once

#include <functional>
#include <string>

#include "model/report.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// A failed report for output or an exception that did not come from a plan's own steps.
Report report_on_log(const std::string& log, bool at_load);
// Turns a full disk or a refused write into a failed report.
Report guarded(const std::function<Report()>& work);

void save_log(const Request& request, Machine& machine, Report& report);
// Saves the log of a failure, points errors at load_inline's strings, and adds the cache's notices.
void finish_report(const Request& request, Machine& machine, Report& report);

}  // namespace torchmend
