#include "inspect/signature.hpp"

#include "diagnose/text/names.hpp"
#include "util/text.hpp"

namespace torchmend {
namespace {

constexpr std::string_view kUnnamed = "(anonymous namespace)::";
constexpr std::string_view kString =
    "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";

}  // namespace

Signature signature_of(std::string_view symbol) {
  Signature signature;
  signature.is_mangled = starts_with(symbol, "_Z");
  // The optimiser names its copies of a function "f.cold" and so on.
  const auto readable = logs::demangled(before(symbol, "."));
  signature.is_in_unnamed_namespace = contains(readable, kUnnamed);
  signature.whole = replace_all(replace_all(readable, kUnnamed, ""), "[abi:cxx11]", "");
  signature.whole = replace_all(signature.whole, kString, "std::string");

  const std::string_view text = signature.whole;
  std::size_t scope = 0;
  std::size_t name = 0;
  std::size_t at = 0;
  for (int depth = 0; at < text.size() && (depth > 0 || text[at] != '('); ++at) {
    if (at == name && starts_with(text.substr(at), "operator") && contains(text.substr(at), "(")) {
      at = text.find('(', at + (starts_with(text.substr(at), "operator()") ? 10 : 0));
      break;
    }
    depth += text[at] == '<' ? 1 : text[at] == '>' ? -1 : 0;
    if (depth == 0 && text[at] == ' ') scope = name = at + 1;  // after a template's return type
    if (depth == 0 && text[at] == ':') name = at + 1;
  }
  at = std::min(at, text.size());
  const auto own = text.substr(name, at - name);
  signature.scope = text.substr(scope, name - scope);
  signature.name = starts_with(own, "operator") ? own : before(own, "<");
  signature.arguments = own.substr(signature.name.size());
  signature.parameters = text.substr(at);
  return signature;
}

}  // namespace torchmend
