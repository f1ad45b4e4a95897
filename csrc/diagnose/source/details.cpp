#include "diagnose/source/details.hpp"

#include "diagnose/source/candidates.hpp"
#include "diagnose/text/canonical.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kMostCandidates = 3;
constexpr std::size_t kMostNotes = 2;

bool is_at(const Location& place, const Diagnostic& diagnostic) {
  return place.file == diagnostic.file && place.line == diagnostic.line;
}

std::string snippet_in(const Remarks& remarks, const Diagnostic& diagnostic) {
  for (const auto& remark : remarks) {
    if (remark.snippet && is_at(remark.place, diagnostic)) return drawn(*remark.snippet);
  }
  return "";
}

bool is_suggestion(std::string_view note) {
  return contains_any(note,
                      {"did you mean", "did you forget", "probably fixable", "suggested alt"});
}

std::string suggestion_in(const Remarks& remarks, const Diagnostic& diagnostic) {
  for (auto note = remarks.begin(); note != remarks.end(); ++note) {
    if (!note->is_note || !is_suggestion(note->words)) continue;
    if (!starts_with(note->words, "suggested alt")) return fitted(canonical(note->words));
    auto name = trim(after(note->words, ":"));
    if (name.empty() && note + 1 != remarks.end()) name = (note + 1)->words;
    if (!name.empty()) return formatted("did you mean {}?", fitted(canonical(name)));
  }
  const auto& error = remarks.front();
  if (error.fix_it.empty() || !is_at(error.place, diagnostic)) return "";
  return formatted(starts_with(error.words, "expected") ? "insert `{}` at the caret"
                                                        : "the compiler suggests `{}` there",
                   fitted(canonical(error.fix_it)));
}

// Notes such as "previous definition is here". The way through a library's templates is left out.
Strings notes_in(const Remarks& remarks, const IsLibrary& is_library,
                 const Diagnostic& diagnostic) {
  Strings notes;
  for (const auto& note : remarks) {
    if (notes.size() == kMostNotes) break;
    if (is_suggestion(note.words)) break;
    if (!note.is_note || note.place.line == 0 || starts_with_any(note.words, {"(", "built-in"})) {
      continue;
    }
    const bool is_step = starts_with_any(note.words, {"in ", "while ", "expanded from"});
    if (is_step && (is_at(note.place, diagnostic) || is_library(note.place.file))) continue;
    notes.push_back(
        formatted("{} ({})", fitted(canonical(note.words)), short_place(note.place, is_library)));
  }
  return notes;
}

}  // namespace

void use_compilers_words(std::string_view words, Diagnostic& diagnostic) {
  diagnostic.message = fitted(words);
  diagnostic.help.clear();
  for (const std::string_view lead : {"; did you ", " (did you ", " (maybe you meant "}) {
    const auto at = words.find(lead);
    if (at == std::string_view::npos || at == 0) continue;
    auto suggestion = words.substr(at + 2);
    if (lead[1] == '(') suggestion = suggestion.substr(0, suggestion.rfind(')'));
    diagnostic.message = fitted(words.substr(0, at));
    diagnostic.help = replace_all(fitted(suggestion), " ?", "?");
  }
}

void add_details(const Record& record, const IsLibrary& is_library, Diagnostic& diagnostic) {
  if (record.tone != Tone::error || diagnostic.line == 0 || is_script(diagnostic.file)) return;
  const bool is_mistake = diagnostic.code == Code::source_error;
  // A library's own line says nothing about a fault of the machine.
  if (!is_mistake && is_library(diagnostic.file)) return;
  const auto remarks = remarks_from(record);
  diagnostic.snippet = snippet_in(remarks, diagnostic);
  if (diagnostic.snippet.empty() && !is_at(record.location, diagnostic)) {
    diagnostic.snippet = snippet_in(remarks_before(record), diagnostic);
  }
  if (!is_mistake) return;
  if (diagnostic.help.empty()) diagnostic.help = suggestion_in(remarks, diagnostic);
  for (const auto line : remarks.front().sequel) {
    if (contains_any(line, {" types are: ", " type is: "})) {
      add_once(diagnostic.notes, fitted(canonical(line)));
    }
  }
  auto& candidates = diagnostic.candidates = candidates_in(remarks, is_library);
  if (candidates.empty()) append(diagnostic.notes, notes_in(remarks, is_library, diagnostic));
  if (candidates.size() <= kMostCandidates) return;
  diagnostic.notes.push_back(
      formatted("of {} candidates, these are the nearest; the log has all", candidates.size()));
  candidates.resize(kMostCandidates);
}

}  // namespace torchmend::logs
