// Finds and reads copies of libraries that are headers alone, such as CUTLASS and CUB. Their
// releases add and drop names freely, so a copy is judged by the names in its code.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// The first folder on the step's include path that holds `header`; "" if none does.
std::string folder_serving(Machine& machine, const Plan& plan, const Step& step,
                           std::string_view header);
// True if a file under `folder` has the identifier outside its comments.
bool code_has(System& system, const std::string& folder, std::string_view identifier);
// The number that a header's text gives to a macro.
std::optional<std::int64_t> macro_value(const std::string& text, std::string_view name);

// A header that every release of CUTLASS has.
constexpr const char* kCutlassLandmark = "cutlass/cutlass.h";

struct Cutlass {
  Strings folders;      // its include folder, then that of its utilities if they lie apart
  std::string version;  // "" if it is not known

  std::string label() const { return version.empty() ? "CUTLASS" : "CUTLASS " + version; }
};

Cutlass cutlass_in(Machine& machine, const std::string& include_folder);
// The newest first, but fetched copies after all that are installed.
std::vector<Cutlass> find_cutlasses(Machine& machine);
// Each name is an identifier, or a header as after #include.
bool has_names(System& system, const Cutlass& cutlass, const Strings& names);

}  // namespace torchmend
