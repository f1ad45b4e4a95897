// What a build tells the launcher, the process that stands before each compiler that may be sped
// up.
#pragma once

#include <string>

#include "model/context.hpp"
#include "speed/payback.hpp"

namespace torchmend {

// It travels in this variable: on the command line it would make ninja and ccache build again.
constexpr const char* kBriefVariable = "TORCHMEND_BRIEF";

struct Brief {
  Context context;  // less its environment
  std::string launcher;
  std::string work;  // a folder that the build removes
  Outlook outlook;
};

// Where the launcher says which route the compile of `output` took, and why.
std::string route_file(System& system, const std::string& work, const std::string& output);

std::string encode_brief(const Brief& brief);
Brief decode_brief(std::string_view text);

}  // namespace torchmend
