#include "diagnose/source/compile_error.hpp"

#include "diagnose/removed_apis.hpp"
#include "diagnose/rules/missing_file.hpp"
#include "diagnose/source/details.hpp"
#include "diagnose/source/libraries.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

bool is_header(std::string_view name) {
  return ends_with_any(name, {".h", ".hpp", ".cuh", ".hh", ".hxx", ".inl", ".inc"});
}

// gcc's "x.h: <reason>" and MSVC's C1083 are known by their shape, so the language does not matter.
std::string missing_header_in(const Record& record) {
  const auto text = record.from_message();
  const auto limit = record.message().size();
  for (const std::string_view pattern :
       {"include file {w} not found", "{w} file not found", "cannot open source file {w}",
        "could not open source file {w}"}) {
    if (const auto match = find_pattern(text, pattern, limit)) return std::string(match->holes[0]);
  }
  if (const auto match = find_pattern(text, "C1083{}`{}`", limit)) {
    return replace_all(match->holes[1], " ", "");
  }
  if (const auto match = find_pattern(text, "{w}: No such file", limit)) {
    const bool is_included = record.location.line > 0 || is_header(match->holes[0]);
    if (is_included && !ends_with(record.origin, "Error")) return std::string(match->holes[0]);
  }
  const auto first_word = before(text, ":");
  const bool has_shape = record.tone == Tone::error && record.location.line > 0 &&
                         first_word.size() < text.size() && !contains(first_word, " ");
  return has_shape && is_header(first_word) ? std::string(first_word) : "";
}

bool explain_absent_include(const Record& record, Clue& clue) {
  const auto name = missing_header_in(record);
  if (name.empty()) return false;
  const bool is_input = record.location.line == 0 && !is_header(name);
  if (ends_with(name, ".d") || is_input) {
    if (explain_missing_file(record, name, clue)) return true;
    const bool is_from_compiler = contains(record.line(), "fatal error") && !contains(name, " ");
    if (!is_from_compiler || contains(base_name(name), ".")) return false;
  }
  return explain_missing_header(name, clue);
}

bool explain_old_dispatch(const Record& record, Clue& clue) {
  const auto text = replace_all(record.from_message(), " ", "");
  const bool is_refused = record.tone == Tone::error || contains(text, "conver");
  if (!is_refused || !contains(text, "DeprecatedTypeProperties") || !contains(text, "ScalarType")) {
    return false;
  }
  return explain_removed_api("at::DeprecatedTypeProperties", clue.diagnostic);
}

// Explains an error in a header of CUTLASS, CUB or Thrust outside any template instantiation, where
// the user's types cannot be the cause.
bool explain_broken_library(const Record& record, Clue& clue) {
  const auto library = library_of_file(record.location.file);
  if (library.empty() || record.is_in_instantiation() ||
      contains_any(record.text, {"static assert", "static_assert"})) {
    return false;
  }
  const std::string header(base_name(record.location.file));
  return clue.name(
      Code::dependency_version, header,
      formatted("{}'s own header {} does not compile here", std::string(library), header));
}

// The message alone. A paste may have joined the following lines to it.
std::string_view own_words(const Record& record) {
  auto message = record.message();
  for (const std::string_view next : {" detected during", " ^"}) {
    message = before(message, next);
  }
  return message;
}

bool explain_as_source_error(const Record& record, const std::optional<UnknownName>& unknown,
                             Clue& clue) {
  const auto message = own_words(record);

  const bool is_ptx = record.origin == "ptxas" && contains(record.line(), ", line ");
  const bool has_place = (record.location.line > 0 && !is_script(record.location.file)) ||
                         record.origin == kEndOfSource || record.origin == "<command-line>";
  if (record.tone != Tone::error || !(has_place || is_numbered(message) || is_ptx || unknown)) {
    return false;
  }
  const auto subject =
      unknown ? unknown->name : std::string(is_numbered(message) ? before(message, ":") : "");
  clue.name(Code::source_error, subject, "the compiler reported an error");
  if (!message.empty()) use_compilers_words(message, clue.diagnostic);
  name_cure(record, clue.diagnostic);
  return true;
}

}  // namespace

std::vector<std::string_view> compile_error_phrases() {
  return {"is undefined",
          "was not declared in",
          "has no member",
          "is not a member of",
          "does not name a type",
          "undeclared identifier",
          "file not found",
          "cannot convert",
          "no operator",
          "no suitable",
          "no instance of overloaded",
          "parameter packs not expanded"};
}

bool explain_compile_error(const Record& record, Clue& clue) {
  if (ends_with(record.origin, "Error") && record.origin != "RuntimeError") return false;
  if (explain_absent_include(record, clue) || explain_old_dispatch(record, clue)) return true;
  const auto unknown = unknown_name_in(record);
  return explain_toolchain_clash(record, unknown, clue) ||
         (unknown && explain_unknown_name(record, *unknown, clue)) ||
         explain_missing_overload(record, clue) || explain_half_error(record, clue) ||
         explain_broken_library(record, clue) || explain_as_source_error(record, unknown, clue);
}

}  // namespace torchmend::logs
