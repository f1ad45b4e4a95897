// Installers and setuptools build in folders that get a new name at each install. Keys and entries
// hold a placeholder for each of them, so that the next install finds what this one stored.
#pragma once

#include <string>

#include "cache/placeholders.hpp"
#include "model/plan.hpp"

namespace torchmend {

// True for the folder of a project that an installer has unpacked for one build.
bool is_unpacked_project(std::string_view folder);

// True for a file of the packages that an installer has put in place for one isolated build.
bool is_in_build_environment(std::string_view path);

// Those that the plan names, and `project` if it is one.
Placeholders temporary_folders(System& system, const Plan& plan, const std::string& project);

}  // namespace torchmend
