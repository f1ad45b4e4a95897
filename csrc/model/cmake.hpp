// CMake's command line and its CMakeCache.txt, as plain values.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "util/text.hpp"

namespace torchmend {

using CMakeEntries = std::map<std::string, std::string>;

struct CMakeCall {
  bool configures = false;   // false for --build, -E, --version and so on
  std::string build_folder;  // the value of -B
  std::string folder;        // the argument without an option: a source or a build folder
  CMakeEntries definitions;  // the last -D of each name
};

CMakeCall read_cmake_call(const Strings& argv);

// "NAME" for the line "NAME:TYPE=value"; "" for a comment.
std::string_view cmake_entry_name(std::string_view line);
CMakeEntries read_cmake_cache(std::string_view text);
// "" if the entry is absent, or holds the result of a search that failed.
std::string found_value(const CMakeEntries& entries, const std::string& name);

}  // namespace torchmend
