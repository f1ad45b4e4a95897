// The parts of a symbol's demangled name, by which two symbols can be compared.
#pragma once

#include <string>
#include <string_view>

namespace torchmend {

// For "void ops::scale<float>(float*, int)":
struct Signature {
  std::string whole;
  std::string scope;       // "ops::"
  std::string name;        // "scale"
  std::string arguments;   // "<float>"
  std::string parameters;  // "(float*, int)" with any `const` after it; "" for a variable
  bool is_mangled = false;
  bool is_in_unnamed_namespace = false;  // which `scope` and `whole` leave out
};

Signature signature_of(std::string_view symbol);

}  // namespace torchmend
