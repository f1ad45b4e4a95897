#include "diagnose/rules/rule_book.hpp"

#include "diagnose/source/compile_error.hpp"
#include "diagnose/text/names.hpp"
#include "diagnose/text/phrase_index.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kLongestContext = 400;

struct Entry {
  std::string pattern;
  Rule rule;
};

// Specific families come before general ones: a full disk can be the reason for any other phrase,
// and "No such file" ends many messages that say more.
const std::vector<Entry>& entries() {
  static const auto all = [] {
    std::vector<Entry> rows;
    for (const auto family :
         {resource_rules,     setuptools_rules, triton_rules,     installer_rules,
          cmake_rules,        package_rules,    windows_rules,    toolkit_rules,
          crash_rules,        compiler_rules,   build_tool_rules, standard_rules,
          architecture_rules, dependency_rules, python_rules,     flag_rules,
          load_rules,         extension_rules,  link_rules,       missing_file_rules,
          module_rules}) {
      for (const auto& rule : family()) {
        for (auto& pattern : split(rule.patterns, "|")) rows.push_back({std::move(pattern), rule});
      }
    }
    return rows;
  }();
  return all;
}

std::vector<std::string_view> entry_phrases() {
  std::vector<std::string_view> phrases;
  for (const auto& entry : entries()) phrases.push_back(leading_phrase(entry.pattern));
  return phrases;
}

bool applies_to(const Rule& rule, const Record& record) {
  if (record.tone == Tone::note) return rule.weight == Weight::also_as_note;
  if (record.tone != Tone::warning) return true;
  // A package that catches the loader's error may repeat it in a Python warning, and go on.
  const bool is_caught = ends_with(record.origin, "Warning") && rule.weight == Weight::cause &&
                         family_of(rule.code) == Family::load;
  return is_caught || rule.weight == Weight::also_as_warning ||
         rule.weight == Weight::if_build_failed;
}

// Python's traceback shows the code that made a message, with its fields still unfilled.
bool is_unfilled(const Match& match) {
  return std::any_of(match.holes.begin(), match.holes.end(),
                     [](std::string_view hole) { return starts_with(hole, "{"); });
}

// An error at a line of code quotes that code, which may hold any words. A compiler that meets a
// problem with files, memory or flags there says that it is fatal.
bool only_quotes_code(const Record& record, Code code) {
  const bool is_about_code =
      record.tone == Tone::error && record.location.line > 0 && !is_numbered(record.message()) &&
      ends_with_any(record.location.file, {".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".cuh"}) &&
      !contains_any(record.line(), {"fatal", "atastrophic", "internal"});
  const auto family = family_of(code);
  return is_about_code && (family == Family::resource || family == Family::link ||
                           family == Family::load || code == Code::source_not_found ||
                           code == Code::compiler_not_found || code == Code::path_unsupported);
}

Clue blank_clue(const Record& record) {
  Clue clue;
  clue.diagnostic.severity = record.tone == Tone::warning ? Severity::warning : Severity::error;
  clue.diagnostic.file = record.location.file;
  clue.diagnostic.line = record.location.line;
  clue.diagnostic.column = record.location.column;
  return clue;
}

std::optional<Clue> apply(const Entry& entry, const Record& record) {
  const Rule& rule = entry.rule;
  if (!applies_to(rule, record) || only_quotes_code(record, rule.code)) return std::nullopt;
  const auto match = find_pattern(record.text, entry.pattern, record.line_end);
  if (!match || is_unfilled(*match)) return std::nullopt;
  auto clue = blank_clue(record);
  clue.weight = rule.weight;
  clue.name(rule.code, match->fill(rule.subject), match->fill(rule.message));
  if (rule.refine != nullptr && !rule.refine(record, *match, clue)) return std::nullopt;
  return clue;
}

std::optional<Clue> first_clue(const Record& record) {
  static const PhraseIndex index(entry_phrases());
  for (const auto candidate : index.phrases_in(record.text)) {
    if (auto clue = apply(entries()[candidate], record)) return clue;
  }
  if (record.tone == Tone::warning || record.tone == Tone::note) return std::nullopt;
  auto clue = blank_clue(record);
  if (!explain_compile_error(record, clue)) return std::nullopt;
  return clue;
}

}  // namespace

std::vector<std::string_view> rule_phrases() {
  auto phrases = entry_phrases();
  append(phrases, compile_error_phrases());
  return phrases;
}

std::optional<Clue> judge(const Record& record) {
  auto clue = first_clue(record);
  if (clue) {
    // The types in a mistake's message may differ only in their template arguments.
    auto& message = clue->diagnostic.message;
    message = clue->diagnostic.code == Code::source_error ? fitted(message) : shortened(message);
    clue->diagnostic.evidence = record.evidence;
    clue->context.append(record.preceding).append(record.line().substr(0, kLongestContext));
  }
  return clue;
}

}  // namespace torchmend::logs
