// Many tools say only that a file is absent. What that means depends on the file.
// Each function fills in `clue`, or returns false if the name says nothing about a build.
#pragma once

#include <string_view>

#include "diagnose/rules/rule.hpp"

namespace torchmend::logs {

bool explain_missing_file(const Record& record, std::string_view path, Clue& clue);
bool explain_missing_program(std::string_view program, Clue& clue);
// `name` is what followed -l, or a file's name.
bool explain_missing_library(std::string_view name, Clue& clue);
// `header` is spelled as it was included.
bool explain_missing_header(std::string_view header, Clue& clue);

// "cudart" for libcudart.so.12 and cudart.lib.
std::string_view bare_library_name(std::string_view file_name);

}  // namespace torchmend::logs
