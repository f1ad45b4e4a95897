// A Diagnostic is one cause that a check or a log rule found. A Repair describes one change that
// torchmend made, or could make, in answer. Python's public classes of the same names are copied
// from these.
#pragma once

#include <string>
#include <vector>

#include "model/code.hpp"
#include "util/text.hpp"

namespace torchmend {

enum class Severity { error, warning };

struct Place {
  std::string file;
  int line = 0;
  int column = 0;
};

// How the user's code led to an error that the compiler reported inside a library's header.
struct Trail {
  Place header;              // no file if the error is not in such a header
  Place user;                // the nearest line of the user's; no file if the compiler shows none
  bool is_use = false;       // that line uses a template or macro; otherwise it is an #include
  bool fails_alone = false;  // it was shown that the headers fail with none of the user's code
};

// Empty strings and zeros mean "unknown".
struct Diagnostic {
  Code code = Code::unknown;
  std::string message;  // one line, for people
  std::string subject;  // the key fact, for programs; docs/codes.md says what it is for each code
  Severity severity = Severity::error;
  std::string file;
  int line = 0;
  int column = 0;
  std::string evidence;  // the tool's own line, verbatim
  Strings notes;         // further facts, one line each
  std::string help;      // what to do
  std::string snippet;   // the source at `line`, and under it a row with the caret
  Strings candidates;    // the nearest overloads, each with why it does not fit
  bool is_repaired = false;

  // These two are not stored in the cache.
  Trail trail;
  int least_arch = 0;  // for arch-too-old: 80 if the code needs sm_80

  bool is_in_library() const { return !trail.header.file.empty(); }
  // What a compiler said, without the place that it said it of.
  std::string_view compilers_words() const {
    const auto words = after(after(evidence, "error"), ": ");
    return words.empty() ? std::string_view(evidence) : words;
  }
};

using Diagnostics = std::vector<Diagnostic>;

// The help for a source that a source release has left out.
constexpr const char* kForIncompleteRelease =
    "this release on the index lacks some of its sources: install the project from its git "
    "repository, with --no-build-isolation, or take a prebuilt wheel";

// For an extension whose name is no identifier.
Diagnostic invalid_name(std::string_view name, std::string evidence = "");

enum class Grade { safe, risky };
enum class Outcome { proposed, applied, failed };

inline std::string_view name_of(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

inline std::string_view name_of(Grade grade) {
  return grade == Grade::safe ? "safe" : "risky";
}

inline std::string_view name_of(Outcome outcome) {
  if (outcome == Outcome::proposed) return "proposed";
  return outcome == Outcome::applied ? "applied" : "failed";
}

inline Outcome outcome_named(std::string_view name) {
  if (name == "applied") return Outcome::applied;
  return name == "failed" ? Outcome::failed : Outcome::proposed;
}

struct Repair {
  Code code = Code::unknown;
  Grade grade = Grade::safe;
  std::string cause;
  std::string description;
  std::string permanent_fix;
  Outcome outcome = Outcome::proposed;
  bool is_patchable = false;  // `torchmend patch` prints the permanent fix; not stored in the cache
};

using Repairs = std::vector<Repair>;

}  // namespace torchmend
