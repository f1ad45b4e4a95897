#include "port/uses.hpp"

#include <set>

#include "port/idioms.hpp"
#include "port/places.hpp"
#include "util/format.hpp"

namespace torchmend::port {
namespace {

// A construct's pattern as tokens.
struct Pattern {
  const Construct* construct;
  Strings words;
};

const std::vector<Pattern>& patterns() {
  static const auto all = [] {
    std::vector<Pattern> result;
    for (const auto& construct : all_constructs()) {
      if (starts_with(construct.pattern, "#")) continue;
      const SourceFile lexed("", construct.pattern);
      Strings words;
      for (std::size_t i = 0; i < lexed.tokens.size(); ++i) {
        if (lexed[i] == "*" || lexed[i] == ">") {
          words.back() += lexed[i];
        } else {
          words.emplace_back(lexed[i]);
        }
      }
      result.push_back({&construct, words});
    }
    return result;
  }();
  return all;
}

bool word_matches(std::string_view token, std::string_view word) {
  if (word == "at") return is_torch_namespace(token);
  return word.back() == '*' ? starts_with(token, word.substr(0, word.size() - 1)) : token == word;
}

struct Match {
  std::size_t last = 0;  // one past its last token
  std::string today;     // its replacement
};

std::optional<Match> match_at(const SourceFile& file, std::size_t at, const Pattern& pattern) {
  if (!word_matches(file[at], pattern.words.front())) return std::nullopt;
  auto today = pattern.construct->today;
  for (const auto& word : pattern.words) {
    if (word == "<>") {
      const auto close = file[at] == "<" ? file.closer_of(at) : std::nullopt;
      if (!close) return std::nullopt;
      int number = 0;
      for (const auto argument : file.arguments_at(at)) {
        today = replace_all(today, formatted("${}", ++number), file.text_of(argument));
      }
      at = *close;
    } else if (!word_matches(file[at], word)) {
      return std::nullopt;
    }
    ++at;
  }
  return Match{at, replace_all(today, "$0", file[at - 1])};
}

// True for a member, and for a name that is qualified by some other namespace or class.
bool belongs_to_another(const SourceFile& file, std::size_t at) {
  if (!file.is_word(at)) return false;
  const bool is_qualified =
      file[at - 1] == "::" && (file[at - 2] == ">" || file.is_word(at - 2)) &&
      file.tokens[at - 2].line_number == file.tokens[at - 1].line_number &&
      !is_one_of(file[at - 2], {"return", "using", "typename", "const", "else", "public"});
  return is_qualified || is_one_of(file[at - 1], {".", "->"});
}

std::optional<Edit> dropping_argument(const SourceFile& file, std::size_t open, int number) {
  const auto arguments = file.arguments_at(open);
  const auto index = static_cast<std::size_t>(number - 1);
  if (index >= arguments.size()) return std::nullopt;
  const auto from = file.tokens[arguments[index].first].offset;
  const bool is_last = index + 1 == arguments.size();
  const auto to = file.tokens[is_last ? arguments[index].last : arguments[index + 1].first].offset;
  return Edit{from, to - from, ""};
}

std::optional<Edits> edits_for(const SourceFile& file, std::size_t at, const Match& match,
                               const Construct& construct) {
  if (match.today == "?") return std::nullopt;
  if (starts_with(match.today, "::") && file[at - 1] == "::") --at;
  const auto from = file.tokens[at].offset;
  auto text = match.today;
  const auto end = file.tokens[match.last - 1].end();
  if (ends_with(text, " ") && end < file.text.size() && is_space(file.text[end])) text.pop_back();
  Edits edits{{from, end - from, text}};
  if (construct.dropped == 0) return edits;
  const auto drop = dropping_argument(file, match.last - 1, construct.dropped);
  if (!drop) return std::nullopt;
  edits.push_back(*drop);
  return edits;
}

Use use_of(const Construct& construct, std::size_t file, std::size_t token) {
  Use use{construct.name(), construct.vendor, construct.method, construct.family, file, token};
  use.needs = split(construct.needs, " ");
  use.definition = construct.definition;
  return use;
}

// The edit of a name such as cub::If<A, B, C>::Type copies its template arguments, and so would
// cover up the edit of an old name among them.
void carry_inner_edits_outward(const SourceFile& file, Uses& uses, std::size_t first) {
  Edit* outer = nullptr;
  for (auto i = first; i < uses.size(); ++i) {
    if (!uses[i].lasting_edits) continue;
    auto& edit = uses[i].lasting_edits->front();
    if (outer == nullptr || edit.offset >= outer->offset + outer->length) {
      outer = &edit;
    } else {
      outer->text = replace_all(outer->text, file.text.substr(edit.offset, edit.length), edit.text);
    }
  }
}

void find_names(const TranslationUnit& unit, std::size_t index,
                const std::vector<const Pattern*>& missing, Uses& uses) {
  const auto& file = *unit[index].file;
  std::size_t matched_until = 0;
  for (const auto at : unit[index].code) {
    if (at < matched_until || belongs_to_another(file, at)) continue;
    const auto token = file[at];
    for (const auto* pattern : missing) {
      const auto& first = pattern->words.front();
      if (first.front() != token.front() && first != "at") continue;
      const auto match = match_at(file, at, *pattern);
      if (!match) continue;
      const auto& construct = *pattern->construct;
      auto use = use_of(construct, index, at);
      if (ends_with(construct.pattern, "*") && file.is_word(match->last - 1)) use.name = token;
      use.lasting_edits = edits_for(file, at, *match, construct);
      if (construct.method != Method::header)
        use.private_edits = use.lasting_edits.value_or(Edits{});
      // The search goes on inside the match, since template arguments may hold further names.
      matched_until = contains(construct.pattern, ": ") ? at + 3 : at + 1;
      uses.push_back(std::move(use));
      break;
    }
  }
}

void find_headers(const TranslationUnit& unit, std::size_t index, const Installation& installation,
                  Uses& uses) {
  const auto& entry = unit[index];
  const auto& file = *entry.file;
  for (std::size_t i = 0; i < file.lines.size(); ++i) {
    const auto& line = file.lines[i];
    const auto include = file.include_on(line);
    if (!include || !entry.is_active[i] || entry.inclusions.count(i) > 0) continue;
    const auto* construct = removed_header(include->name);
    const bool is_of_th = starts_with_any(include->name, {"TH/", "THC/", "THNN/", "THCUNN/"});
    if ((construct == nullptr && !is_of_th) || installation.has_header(include->name)) continue;
    if (construct == nullptr) {
      uses.push_back({include->name, Vendor::torch, Method::unrepairable, "", index, line.first});
      continue;
    }
    auto use = use_of(*construct, index, line.first);
    use.needs = split(construct->today, " ");
    const auto from = file.tokens[line.first].offset;
    use.lasting_edits = Edits{{from, line.end - from, ""}};
    uses.push_back(std::move(use));
  }
}

bool is_definition(const SourceFile& file, std::size_t at) {
  const auto previous = file[at - 1];
  if (is_one_of(previous, {"struct", "class"})) return is_one_of(file[at + 1], {"{", ":"});
  if (previous == "using") return file[at + 1] == "=";
  const bool follows_type = (file.is_word(at - 1) || is_one_of(previous, {"*", "&", ">"})) &&
                            !is_one_of(previous, {"return", "else", "do", "case"});
  if (!follows_type) return false;
  if (file[at + 1] == "(") return file[file.closer_of(at + 1).value_or(at) + 1] == "{";
  return file.is_word(at - 1) && is_one_of(file[at + 1], {"=", ";"}) && file[at - 2] != "define";
}

std::string without_torch_namespace(std::string_view name) {
  return std::string(is_torch_namespace(before(name, "::")) ? after(name, "::") : name);
}

}  // namespace

bool is_same_name(std::string_view subject, std::string_view name) {
  const bool is_member = contains_any(subject, {"Context::", "Tensor::", "TensorBase::"});
  return without_torch_namespace(subject) == without_torch_namespace(name) ||
         (is_member && subject.substr(subject.rfind(':') + 1) == name);
}

bool Installation::lacks(std::string_view name, Vendor vendor, Version removed_in) const {
  return !((vendor == Vendor::torch ? torch : cuda) < removed_in) ||
         std::any_of(reported.begin(), reported.end(),
                     [&](const std::string& subject) { return is_same_name(subject, name); });
}

Strings own_names(const TranslationUnit& unit, const Installation& installation) {
  std::set<std::string, std::less<>> names;
  for (const auto& pattern : patterns()) {
    const auto name = pattern.construct->name();
    if (name == pattern.words.front() && !has(installation.reported, name)) names.insert(name);
  }
  Strings own;
  for (const auto& entry : unit) {
    const auto& file = *entry.file;
    for (std::size_t i = 0; i < file.lines.size(); ++i) {
      const auto name = file[file.lines[i].first + 2];
      if (entry.is_active[i] && file.lines[i].directive == "define" && names.count(name) > 0) {
        add_once(own, std::string(name));
      }
      // A project that includes glog means glog's CHECK_EQ and the like.
      const auto include = entry.is_active[i] ? file.include_on(file.lines[i]) : std::nullopt;
      if (!include || include->name != "glog/logging.h") continue;
      for (const auto& each : names) {
        if (starts_with_any(each, {"CHECK_", "DCHECK_"})) add_once(own, each);
      }
    }
    for (const auto at : entry.code) {
      if (names.count(file[at]) > 0 && is_definition(file, at))
        add_once(own, std::string(file[at]));
    }
  }
  return own;
}

Uses find_uses(const TranslationUnit& unit, const Installation& installation) {
  const auto own = own_names(unit, installation);
  std::vector<const Pattern*> missing;
  for (const auto& pattern : patterns()) {
    const auto& construct = *pattern.construct;
    const auto name = construct.name();
    if (!has(own, name) && installation.lacks(name, construct.vendor, construct.removed_in)) {
      missing.push_back(&pattern);
    }
  }
  Uses uses;
  for (std::size_t i = 0; i < unit.size(); ++i) {
    find_headers(unit, i, installation, uses);
    const auto first = uses.size();
    find_names(unit, i, missing, uses);
    carry_inner_edits_outward(*unit[i].file, uses, first);
  }
  find_idioms(unit, installation, uses);
  return uses;
}

}  // namespace torchmend::port
