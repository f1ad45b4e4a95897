// Records how one compile step was adapted to names that torch or CUDA has removed. While the
// user's files are unchanged, this is enough to work out the same edits again.
#pragma once

#include <string>
#include <vector>

#include "util/text.hpp"

namespace torchmend {

struct PrivateCopy {
  std::string original;
  std::string copy;
  std::string digest;  // of the original, as it was when it was copied
};

struct Porting {
  bool is_applied = false;
  bool takes_every_branch = false;  // an error lay in an #if branch that looked dead
  bool has_risky_edits = false;
  bool replaces_bundled_libraries = false;
  Strings reported;                 // the names that the compiler's errors gave
  Strings cutlass_names;            // those for which another CUTLASS was put in place
  std::vector<PrivateCopy> copies;  // the source's comes first
};

}  // namespace torchmend
