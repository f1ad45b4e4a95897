// A compiler or a toolkit that `doctor` lists.
#pragma once

#include <string>

namespace torchmend {

struct Candidate {
  std::string label;
  std::string path;
  std::string version;
  bool is_chosen = false;
  std::string reason;  // why it is chosen or turned down
};

}  // namespace torchmend
