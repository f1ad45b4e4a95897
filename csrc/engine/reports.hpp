// Builds and completes reports in the ways that all front ends share: from a bare log or a file
// error, with the log saved to the cache, or merged from several plans. Failing to save the log
// never hides the build's own error.
#pragma once

#include <string>

#include "model/report.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// A failed report for output or an exception that did not come from a plan's own steps.
Report report_on_log(const std::string& log, bool at_load);
// A failed report for a full disk, a refused write or too many open files. Any other error is
// thrown again.
Report report_on_file_error(const FileError& error);

void save_log(const Request& request, Machine& machine, Report& report);
// Saves the log of a failure, and adds the cache's notices.
void finish_report(const Request& request, Machine& machine, Report& report);

// One report for the several plans of a build. The first that failed leads.
Report merged(const std::vector<Report>& reports);

}  // namespace torchmend
