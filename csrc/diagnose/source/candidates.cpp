#include "diagnose/source/candidates.hpp"

#include <tuple>

#include "diagnose/text/canonical.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kNotDeduced = "its template arguments cannot be deduced";
constexpr std::string_view kOtherCount = "it takes another number of arguments";

struct Candidate {
  std::string signature;  // "" for one that is not worth showing, such as a built-in operator
  Location place;
  std::string reason;
  bool awaits_reason = false;  // gcc gives it in the next notes
};

std::string first_quoted(std::string_view words) {
  return std::string(before(before(after(words, "`"), "`"), " [with "));
}

// The declaration around the caret, or as much of it as stands on that line.
std::string declaration_in(const Snippet& snippet) {
  const auto code = snippet.code;
  const auto start = code.substr(0, snippet.caret).find_last_of(";{}") + 1;
  const auto end = code.find_first_of(";{", snippet.caret);
  const bool is_whole = contains(code.substr(snippet.caret), ")");
  return canonical(code.substr(start, end - start)) + (is_whole ? "" : " ...");
}

std::optional<Candidate> gccs_candidate(const Remark& note, std::string_view words) {
  const auto label = before(words, ": ");
  const bool is_numbered = starts_with(label, "candidate ") && is_digit(label.back());
  if (!is_numbered && !is_one_of(label, {"candidate", "candidate is", "candidates are"})) {
    return std::nullopt;
  }
  const auto signature = contains(words, "built-in") ? "" : first_quoted(words);
  return Candidate{signature, note.place, ends_with(words, "deleted)") ? "it is deleted" : "",
                   true};
}

// clang names no signature, but shows the line that declares it.
std::optional<Candidate> clangs_candidate(const Remark& note, std::string_view words) {
  if (!starts_with_any(words, {"candidate function", "candidate template", "candidate constr"})) {
    return std::nullopt;
  }
  Candidate candidate{"", note.place, std::string(after(words, ": "))};
  if (contains(words, "(the implicit ")) return candidate;
  candidate.signature = note.snippet ? declaration_in(*note.snippet) : "this overload";
  return candidate;
}

std::optional<Candidate> nvccs_candidate(const Remark& note, std::string_view words) {
  const auto at = std::min(words.find("function `"), words.find("template `"));
  if (at == std::string_view::npos || !contains_any(words, {"not match", "failed"})) {
    return std::nullopt;
  }
  const auto reason = contains(words, " because ")                 ? after(words, " because ")
                      : starts_with(words, "number of parameters") ? kOtherCount
                                                                   : kNotDeduced;
  auto signature = first_quoted(words.substr(at));
  // A template that has no overloads is named without its parameters.
  if (!contains(signature, "(") && note.snippet) signature = declaration_in(*note.snippet);
  return Candidate{signature, note.place, std::string(reason)};
}

// nvcc lists the overloads of an ambiguous call inside the error.
void add_ambiguous(const Remark& error, std::vector<Candidate>& candidates) {
  for (const auto line : error.sequel) {
    if (!starts_with(line, "function ")) continue;
    const auto where = after(line, "(declared at line ");
    const auto file = before(after(where, " of "), ")");
    const auto number = static_cast<int>(leading_number(where.substr(0, 9)).value_or(0));
    candidates.push_back(
        {first_quoted(canonical(line)), {file.empty() ? error.place.file : file, number}});
  }
}

std::vector<Candidate> all_candidates(const Remarks& remarks) {
  std::vector<Candidate> candidates;
  add_ambiguous(remarks.front(), candidates);
  for (const auto& note : remarks) {
    if (!note.is_note) continue;
    const auto words = canonical(note.words);
    auto found = gccs_candidate(note, words);
    if (!found) found = note.place.column > 0 ? clangs_candidate(note, words) : std::nullopt;
    if (!found) found = note.place.column == 0 ? nvccs_candidate(note, words) : std::nullopt;
    if (found) {
      candidates.push_back(*found);
    } else if (candidates.empty() || !candidates.back().awaits_reason) {
      continue;
    } else if (words == "`" + first_quoted(words) + "`") {  // it follows "candidates are:"
      candidates.push_back({first_quoted(words), note.place, "", true});
    } else if (!ends_with(words, " here") && !starts_with(words, "in ")) {
      auto& last = candidates.back();
      const auto lead = ends_with(last.reason, ":") ? last.reason + " " : "";
      last.awaits_reason = ends_with(words, ":");
      last.reason =
          contains(words, "substitution failed") ? std::string(kNotDeduced) : lead + words;
    }
  }
  return candidates;
}

// Those inside quotes belong to a type.
std::vector<std::int64_t> numbers_in(std::string_view text) {
  std::string prose;
  for (; !text.empty(); text = after(after(text, "`"), "`")) prose += before(text, "`");
  std::vector<std::int64_t> numbers;
  for (const auto& word : split(prose, " #")) {
    if (const auto number = leading_number(word.substr(0, 4))) numbers.push_back(*number);
    if (word == "single") numbers.push_back(1);
  }
  return numbers;
}

enum class Misfit { none, argument, other, count };

// The second part is smaller for a nearer candidate of the same kind.
std::pair<Misfit, std::int64_t> misfit_of(std::string_view reason) {
  if (reason.empty() || contains_any(reason, {"`this`", "deleted"})) return {Misfit::none, 0};
  if (reason == kOtherCount) return {Misfit::count, 0};
  const auto numbers = numbers_in(reason);
  if (ends_with(reason, "provided")) {
    return {Misfit::count, numbers.size() == 2 ? std::abs(numbers[0] - numbers[1]) : 1};
  }
  // The later the first argument that does not fit, the more of them do.
  if (contains(reason, "argument") && !numbers.empty()) return {Misfit::argument, -numbers.back()};
  return {Misfit::other, 0};
}

}  // namespace

std::string short_place(const Location& place, const IsLibrary& is_library) {
  const auto file = is_library(place.file) ? base_name(place.file) : place.file;
  return formatted("{}:{}", std::string(file), place.line);
}

Strings candidates_in(const Remarks& remarks, const IsLibrary& is_library) {
  std::vector<std::tuple<Misfit, bool, std::int64_t, std::size_t, std::string>> ranked;
  for (const auto& [signature, place, reason, awaits_reason] : all_candidates(remarks)) {
    if (signature.empty()) continue;
    auto line = "`" + fitted(signature) + "`";
    if (place.line > 0) line += " (" + short_place(place, is_library) + ")";
    if (!reason.empty()) line += ": " + fitted(reason);
    const auto [misfit, distance] = misfit_of(reason);
    ranked.emplace_back(misfit, place.line == 0 || is_library(place.file), distance, ranked.size(),
                        line);
  }
  std::sort(ranked.begin(), ranked.end());
  Strings lines;
  for (const auto& each : ranked) lines.push_back(std::get<std::string>(each));
  return lines;
}

}  // namespace torchmend::logs
