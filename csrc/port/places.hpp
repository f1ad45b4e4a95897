// Reads the expressions around a token, for the searches that go by more than a name.
#pragma once

#include <string>
#include <vector>

#include "port/edit.hpp"
#include "port/translation_unit.hpp"

namespace torchmend::port {

// A token that may be compiled.
struct Place {
  const SourceFile& file;
  std::size_t index;  // of the file in the translation unit
  std::size_t at;
};

using Places = std::vector<Place>;

Places code_of(const TranslationUnit& unit);

Edit replacing(const SourceFile& file, Span span, std::string text);

bool is_member_access(std::string_view token);
bool is_torch_namespace(std::string_view word);

// Where the expression starts that ends before `end`, as in `a.b[i]` or `at::f(x)`.
std::size_t start_of_postfix(const SourceFile& file, std::size_t end);
// The token at which the variable at `use` was last declared or assigned, earlier in the file.
std::optional<std::size_t> origin_of(const SourceFile& file, std::size_t use);
// The expression that the variable was given there. Empty if there is none, as for a parameter.
Span value_of(const SourceFile& file, std::size_t use);

}  // namespace torchmend::port
