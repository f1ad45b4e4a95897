// Extracts the name and its scope from an "undeclared name" error, in the wordings of gcc, clang,
// nvcc and MSVC. name_causes.cpp then works out why the name is unknown.
#pragma once

#include <optional>
#include <string>

#include "diagnose/parse/record.hpp"

namespace torchmend::logs {

struct UnknownName {
  std::string name;
  std::string scope;  // the namespace or class that lacks it; "" if the name stood alone

  std::string qualified() const { return scope.empty() ? name : scope + "::" + name; }
};

std::optional<UnknownName> unknown_name_in(const Record& record);

}  // namespace torchmend::logs
