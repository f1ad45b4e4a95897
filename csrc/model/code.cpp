#include "model/code.hpp"

#include <iterator>

#include "model/diagnostic.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

constexpr CodeReference kReferences[] = {
#define CODE(name, family, ...) {Family::family, __VA_ARGS__},
#include "model/codes.inc"
#undef CODE
};

}  // namespace

const CodeReference& reference_of(Code code) {
  return kReferences[static_cast<std::size_t>(code)];
}

std::string_view default_help(Code code) {
  // Only the compiler can know how to mend a mistake in the source.
  return code == Code::source_error ? "" : reference_of(code).fix;
}

std::string_view name_of(Code code) {
  // It is never freed, since another thread may still be building when the process exits.
  static const auto* const names = new Strings{
#define CODE(name, ...) replace_all(#name, "_", "-"),
#include "model/codes.inc"
#undef CODE
  };
  return (*names)[static_cast<std::size_t>(code)];
}

Family family_of(Code code) {
  return reference_of(code).family;
}

std::optional<Code> code_named(std::string_view name) {
  for (const auto code : all_codes()) {
    if (name_of(code) == name) return code;
  }
  return std::nullopt;
}

std::vector<Code> all_codes() {
  std::vector<Code> codes(std::size(kReferences));
  for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = static_cast<Code>(i);
  return codes;
}

std::string_view exception_name(Code code) {
  constexpr std::string_view kByFamily[] = {"ToolchainError", "FlagError", "CompileError",
                                            "LinkError",      "LoadError", "ResourceError",
                                            "BuildError"};
  return kByFamily[static_cast<std::size_t>(family_of(code))];
}

Diagnostic invalid_name(std::string_view name, std::string evidence) {
  Diagnostic diagnostic{Code::name_invalid,
                        formatted("the extension's name '{}' is no C++ identifier", name),
                        std::string(name)};
  diagnostic.evidence = std::move(evidence);
  diagnostic.help = default_help(Code::name_invalid);
  return diagnostic;
}

}  // namespace torchmend
