// Knows the names that Python, NumPy, torch and torchvision have removed, and what replaces them.
// Whether an installed version still has one is for python/torchmend/_old_python to find out.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/diagnostic.hpp"

namespace torchmend {

struct PythonRemoval {
  Diagnostic diagnostic;
  std::string today;  // an expression with the old meaning; "" if there is none
  std::string needs;  // the module that it must import
};

// For a dotted name, such as "numpy.float".
std::optional<PythonRemoval> python_removal(const std::string& name);
Diagnostic describe_python_removal(const std::string& name, std::string_view help);
// Whether the name has an exact replacement, or is a module of which some members have one.
bool can_be_given_back(const std::string& name);

}  // namespace torchmend
