#include "report/messages.hpp"

#include "diagnose/text/canonical.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr std::size_t kMostCandidates = 3;
constexpr std::size_t kLongestNote = 600;
constexpr std::size_t kLongestToolLine = 4000;

std::string one_line(std::string_view text, std::size_t limit) {
  text = before(text, "\n");
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && (static_cast<unsigned char>(text[limit]) & 0xC0) == 0x80) {
    --limit;  // inside UTF-8
  }
  return std::string(text.substr(0, limit)) + " ...";
}

std::string title(const Diagnostic& diagnostic) {
  return formatted("{}[{}]: {}", name_of(diagnostic.severity), name_of(diagnostic.code),
                   one_line(diagnostic.message, kLongestNote));
}

std::string place(const Diagnostic& diagnostic) {
  auto text = diagnostic.file;
  if (diagnostic.line > 0) text += formatted(":{}", diagnostic.line);
  if (diagnostic.line > 0 && diagnostic.column > 0) text += formatted(":{}", diagnostic.column);
  return text;
}

// True if the tool's line would only say the message again.
bool repeats_message(const Diagnostic& diagnostic) {
  const auto& message = diagnostic.message;
  const auto said = logs::canonical(diagnostic.evidence);
  if (diagnostic.code != Code::source_error) return ends_with(said, ": " + message);
  if (ends_with(message, "...")) return false;  // it was cut short
  return contains(said, message) ||
         starts_with(logs::shortened(logs::canonical(diagnostic.compilers_words())), message);
}

// The line's number stands in a margin. `label` follows the caret.
Strings snippet_lines(const Diagnostic& diagnostic, std::string_view label) {
  const auto number = std::to_string(diagnostic.line);
  return {formatted("  {} | {}", number, one_line(diagnostic.snippet, kLongestNote)),
          formatted("  {} | {}{}{}", std::string(number.size(), ' '),
                    one_line(after(diagnostic.snippet, "\n"), kLongestNote),
                    label.empty() ? "" : " ", one_line(label, kLongestToolLine))};
}

// The source, and what the tools said beyond the message.
Strings quoted_lines(const Diagnostic& diagnostic, const std::string& tool_line) {
  const auto& evidence = diagnostic.evidence;
  const bool is_label = !diagnostic.snippet.empty() && starts_with(evidence, diagnostic.file);
  Strings lines;
  if (!diagnostic.snippet.empty()) {
    const bool says_more = is_label && !repeats_message(diagnostic);
    lines = snippet_lines(diagnostic, says_more ? diagnostic.compilers_words() : "");
  }
  const bool is_new = tool_line != evidence && !tool_line.empty();
  if (is_new && !contains(logs::canonical(tool_line), diagnostic.message)) {
    lines.push_back("  | " + one_line(tool_line, kLongestToolLine));
  }
  if (!is_label && !evidence.empty() && !repeats_message(diagnostic)) {
    lines.push_back("  | " + one_line(evidence, kLongestToolLine));
  }
  return lines;
}

Strings lines_of(const Diagnostic& diagnostic, const std::string& tool_line,
                 std::size_t most_notes) {
  Strings lines{title(diagnostic)};
  if (!diagnostic.file.empty()) {
    lines.push_back("  --> " + one_line(place(diagnostic), kLongestNote));
  }
  append(lines, quoted_lines(diagnostic, tool_line));
  auto candidates = diagnostic.candidates;
  candidates.resize(std::min(candidates.size(), kMostCandidates));
  most_notes -= candidates.size();
  // The error's place has named the folder.
  const auto without_folder = [&](std::string_view text) {
    const auto folder = diagnostic.file.empty() ? "" : path::parent(diagnostic.file) + "/";
    return one_line(replace_all(text, "(" + folder, "("), kLongestNote);
  };
  Strings notes;
  for (const auto& note : diagnostic.notes) {
    add_once(notes, "  note: " + without_folder(note));
  }
  if (notes.size() > most_notes) {
    const auto last = notes.back();  // it sums up where the search went
    const auto hidden = notes.size() - most_notes + 1;
    notes.resize(most_notes - 2);
    append(notes, {formatted("  note: and {} more, in the diagnostic's evidence", hidden), last});
  }
  append(lines, notes);
  for (const auto& candidate : candidates) {
    lines.push_back("  candidate: " + without_folder(candidate));
  }
  if (!diagnostic.help.empty()) {
    lines.push_back("  help: " + one_line(diagnostic.help, kLongestToolLine));
  }
  return lines;
}

std::string repair_line(const Repair& repair) {
  if (repair.outcome == Outcome::failed) return "  note: this did not help: " + repair.description;
  return formatted("  help: with TORCHMEND_REPAIR={}, torchmend would have {}",
                   name_of(repair.grade), repair.description);
}

}  // namespace

std::string render_diagnostic(const Diagnostic& diagnostic) {
  return join(lines_of(diagnostic, "", kMostMessageLines), "\n");
}

std::string render_failure(const std::string& headline, const Report& report) {
  constexpr std::size_t kMostHeadlines = 3;
  constexpr std::size_t kMostNotes = 10;
  constexpr std::size_t kMostOthers = 3;
  auto lines = split(headline, "\n");
  lines.resize(std::min(lines.size(), kMostHeadlines));
  if (!report.diagnostics.empty()) {
    auto first = report.diagnostics.front();
    const auto is_said = [&](const std::string& line) { return contains(line, trim(headline)); };
    if (is_said(first.evidence)) first.evidence.clear();
    append(lines,
           lines_of(first, is_said(report.first_error) ? "" : report.first_error, kMostNotes));
  }
  Strings rest;
  for (const auto& repair : report.repairs) {
    if (repair.outcome != Outcome::applied && repair.code == report.code()) {
      add_once(rest, one_line(repair_line(repair), kLongestNote));
    }
  }
  append(lines, rest);
  // Two lines are kept for the count and the log.
  lines.resize(std::min(lines.size(), kMostMessageLines - 2));
  std::size_t shown = 0;
  std::size_t left_out = 0;
  for (std::size_t i = 1; i < report.diagnostics.size(); ++i) {
    const auto& other = report.diagnostics[i];
    if (other.severity != Severity::error || other.is_repaired) continue;
    if (shown == kMostOthers || lines.size() == kMostMessageLines - 2) {
      ++left_out;
      continue;
    }
    const bool has_suggestion = other.code == Code::source_error && !other.help.empty();
    lines.push_back(formatted("  also: {}{}{}", title(other),
                              has_suggestion ? "; " + one_line(other.help, kLongestNote) : "",
                              other.file.empty() ? "" : " (" + place(other) + ")"));
    ++shown;
  }
  if (left_out > 0) {
    lines.push_back(formatted("  also: {} more error{}, in the exception's `diagnostics`", left_out,
                              left_out == 1 ? "" : "s"));
  }
  if (!report.log_path.empty()) lines.push_back("  log:  " + report.log_path);
  return join(lines, "\n");
}

std::string render_notice(const Repair& repair) {
  return formatted("repaired [{}] {}\n  change: {}{}\n  to make it permanent: {}",
                   name_of(repair.code), one_line(repair.cause, kLongestNote), repair.description,
                   repair.grade == Grade::risky ? " (risky)" : "", repair.permanent_fix);
}

}  // namespace torchmend
