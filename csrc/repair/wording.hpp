// Words the parts of a notice that several front ends share.
#pragma once

#include <string>

#include "repair/choice.hpp"

namespace torchmend {

constexpr const char* kUsePlainPaths =
    "keep the project and torch in paths of letters, digits, '-', '_' and '.' alone";

// A shell command that puts `folder` first in a list such as LIBRARY_PATH.
std::string prepending(const std::string& variable, const std::string& folder);

std::string describe(Role role, const Compiler& compiler);

// Each of these gives the change with `plan` as its result.
Change noting(const Plan& plan, const UseToolkit& fix);
Change noting(const Plan& plan, const SupplyModule& fix);

// The name under which the linker will look for the library.
std::string linked_name(const ExposeLibrary& fix);
// How to link the library for good, and with `needs_rpath` to load it too.
std::string lasting_link(const ExposeLibrary& fix, Code cause, bool needs_rpath);

}  // namespace torchmend
