#include "diagnose/source/unknown_name.hpp"

#include "diagnose/known_includes.hpp"
#include "diagnose/text/names.hpp"
#include "diagnose/text/pattern.hpp"
#include "diagnose/text/phrase_index.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr int kNone = -1;

struct Wording {
  std::string_view pattern;
  int name;  // the numbers of the holes
  int scope = kNone;
};

constexpr Wording kWordings[] = {
    {"identifier {w} is undefined", 0},
    {"the global scope has no {w}", 0},
    {"{w} has no member named {w}", 1, 0},
    {"{w} has no member class {w}", 1, 0},
    {"{w} has no member {w}", 1, 0},
    {"{w}: is not a member of {w}", 0, 1},
    {"{w} is not a member of {w}", 0, 1},
    {"{w} in namespace {w} does not name a", 0, 1},
    {"no member named {w} in namespace {w}", 0, 1},
    {"no type named {w} in namespace {w}", 0, 1},
    {"no template named {w} in namespace {w}", 0, 1},
    {"no member named {w} in the global namespace", 0},
    {"no member named {w} in {w}", 0, 1},
    {"no type named {w} in {w}", 0, 1},
    {"{w} was not declared in this scope", 0},
    {"{w} has not been declared in {w}", 0, 1},
    {"{w} has not been declared", 0},
    {"{w} does not name a type", 0},
    {"{w} undeclared (first use", 0},
    {"{w} is not a template", 0},
    {"{w} has initializer but incomplete type", 0},
    {"{w} has incomplete type", 0},
    {"there are no arguments to {w} that depend", 0},
    {"use of undeclared identifier {w}", 0},
    {"unknown type name {w}", 0},
    {"no template named {w}", 0},
    {"implicit instantiation of undefined template {w}", 0},
    {"C2039: {w}{}`{}`", 0, 2},
    {"C2065: {w}", 0},
    {"C3861: {w}", 0},
    {"C2653: {w}", 0},
};

// nvcc leaves the name out of these two messages, but shows the line of code under them.
std::optional<UnknownName> name_in_shown_code(const Record& record) {
  const bool is_scope = contains(record.message(), "must be a class or namespace name");
  if (!is_scope && !starts_with(record.message(), "incomplete type")) return std::nullopt;
  const auto code = before(record.from_message(), "^");
  for (const auto& word : split(code, " ()<>,;=&*{}`")) {
    if (!starts_with_any(word, {"std::", "thrust::"})) continue;
    const bool has_member = contains(after(word, "::"), "::") || word == "std::numeric_limits";
    const bool fits = is_scope ? word[0] == 't' || has_member
                               : ends_with_any(word, {"stream", "::array", "::tuple"});
    if (fits && !header_declaring(word).empty()) return UnknownName{word, ""};
  }
  return std::nullopt;
}

}  // namespace

std::optional<UnknownName> unknown_name_in(const Record& record) {
  static const PhraseIndex index([] {
    std::vector<std::string_view> phrases;
    for (const auto& wording : kWordings) phrases.push_back(leading_phrase(wording.pattern));
    return phrases;
  }());
  const auto text = record.from_message();
  // A wrapped line may break after the "class" of: class "X" has no member "y".
  const auto limit = std::max<std::size_t>(record.message().size(), 12);
  for (const auto candidate : index.phrases_in(text)) {
    const auto& wording = kWordings[candidate];
    const auto match = find_pattern(text, wording.pattern, limit);
    if (!match) continue;
    const auto hole = [&](int number) {
      return std::string(without_keywords(match->holes[static_cast<std::size_t>(number)]));
    };
    UnknownName unknown{hole(wording.name), wording.scope == kNone ? "" : hole(wording.scope)};
    const bool is_declaration = contains(wording.pattern, "incomplete");  // `std::array<T, 2> a`
    unknown.name = is_declaration ? std::string(before(unknown.name, " "))
                                  : replace_all(unknown.name, " ", "");
    unknown.name = before(unknown.name, "<");
    if (!unknown.name.empty()) return unknown;
  }
  return name_in_shown_code(record);
}

}  // namespace torchmend::logs
