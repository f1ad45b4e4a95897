// Finds the folders on a compile's include path that hide the right headers, and moves them behind
// those. A folder is never dropped, because the build may need other headers that it holds.
#pragma once

#include <optional>
#include <string>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

enum class Headers { python, torch, pybind11, cuda, system };

struct Shadow {
  Headers hidden = Headers::system;
  Strings folders;            // as the flags or variables spell them
  std::string message;        // for the diagnostic
  bool has_right_one = true;  // the right headers are further along the path

  Diagnostic diagnostic() const;
};

// The step's first folder with that library's headers, if they are of another version than the one
// in use. That is read from the files, and says nothing of whether the source includes them.
std::optional<Shadow> other_version_of(Headers library, Machine& machine, const Plan& plan,
                                       const Step& step);

// The step's folders that hold headers named like the C or C++ library's. It starts no process.
Strings folders_like_the_systems(Machine& machine, const Plan& plan, const Step& step);
// Those of them with which the standard headers do not compile, if they do without.
std::optional<Shadow> shadow_of_system(Machine& machine, const Plan& plan, const Step& step);

// Edits the steps so that the shadow's folders come last, and returns the variables to go with it.
Environment search_last(Machine& machine, const Shadow& shadow, Plan& plan);

}  // namespace torchmend
