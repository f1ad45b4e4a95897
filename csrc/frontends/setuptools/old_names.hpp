// Decides whether a build script that has failed on a removed Python name is given that name.
#pragma once

#include <string>

#include "model/report.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// The script is to be supplied with the name if the report has a repair.
Report judge_old_name(Machine& machine, const std::string& name);

}  // namespace torchmend
