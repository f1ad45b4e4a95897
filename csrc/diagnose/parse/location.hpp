// Parses the file, line and column of a message, as gcc, clang, nvcc and MSVC print them. A time of
// day such as "10:15:30" has the same shape, and is not taken for a location.
#pragma once

#include <string_view>

namespace torchmend::logs {

// What nvcc prints for the place of an error that it notices only after the last line.
constexpr std::string_view kEndOfSource = "At end of source";

struct Location {
  std::string_view file;
  int line = 0;
  int column = 0;
};

// Reads "a.cpp:3:5", "a.cpp:3", "a.cu(3)", "a.cpp(3,5)" and "a.cu(3) (col. 5)"; else it is empty.
Location parse_location(std::string_view text);

}  // namespace torchmend::logs
