// Finds where a translation unit uses something that the installed torch or CUDA has removed.
// The search is by tokens and may err either way, so a use alone never fails a build. It only
// saves the failed compiles that would have reported the same names one by one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "port/constructs.hpp"
#include "port/edit.hpp"
#include "port/translation_unit.hpp"

namespace torchmend::port {

// The subject of the diagnostic about `tensor.type()` in a dispatch macro.
constexpr std::string_view kTypeInDispatch = "at::DeprecatedTypeProperties";

struct Installation {
  Version torch;
  Version cuda;
  std::function<bool(const std::string& header)> has_header;
  // Names that a compiler has reported. They are missing whatever the versions say.
  Strings reported;

  bool lacks(std::string_view name, Vendor vendor, Version removed_in) const;
};

struct Use {
  std::string name;  // as it appears in a diagnostic's subject
  Vendor vendor = Vendor::torch;
  Method method = Method::header;
  std::string family;    // the compatibility header that it needs; "" if none
  std::size_t file = 0;  // in the translation unit
  std::size_t token = 0;
  Edits private_edits;  // for the copy that is compiled
  // The edits that `torchmend patch` prints; nothing if the use must be ported by hand.
  std::optional<Edits> lasting_edits;
  Strings needs;           // the headers that today's form needs
  std::string definition;  // a helper that today's form calls
};

using Uses = std::vector<Use>;

Uses find_uses(const TranslationUnit& unit, const Installation& installation);
// The macros of the compatibility headers whose names the project defines itself.
Strings own_names(const TranslationUnit& unit, const Installation& installation);
// The overloads that CUDA defines and old projects define too, such as "atomicAdd(double)".
const Strings& overload_names();
// Whether a diagnostic's subject means `name`. Compilers spell torch's namespaces in several ways.
bool is_same_name(std::string_view subject, std::string_view name);

}  // namespace torchmend::port
