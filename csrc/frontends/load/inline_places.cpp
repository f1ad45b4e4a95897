#include "frontends/load/inline_places.hpp"

#include <cstdlib>

#include "frontends/load/build_folder.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

int line_ends_in(std::string_view text) {
  return static_cast<int>(std::count(text.begin(), text.end(), '\n'));
}

class GeneratedFile {
 public:
  explicit GeneratedFile(const InlineSource& source) : source_(source) {
    starts_.push_back(source.first_line);
    for (const auto& text : source.strings)
      starts_.push_back(starts_.back() + line_ends_in(text) + 1);
  }

  void point(Diagnostic& diagnostic) const {
    if (diagnostic.file != source_.file) return;
    const int line = diagnostic.line;
    const auto place = place_of(line);
    diagnostic.file = place.file;
    diagnostic.line = place.line;
    if (line < starts_.back()) return note_line_in_caller(line, diagnostic);
    diagnostic.column = 0;
    if (place.file != "functions") diagnostic.snippet.clear();
    if (source_.functions.empty()) return;
    diagnostic.notes.emplace_back("that is in the code which load_inline adds for `functions`");
    if (place.file == "functions" && has(source_.functions, diagnostic.subject)) {
      diagnostic.help = formatted("declare `{}` in {}, or take it out of `functions`",
                                  diagnostic.subject, source_.argument);
    }
  }

  // Compilers write a place as "file:12" or "file(12)".
  std::string reworded(std::string_view text) const {
    std::string result;
    while (contains(text, source_.file)) {
      result += before(text, source_.file);
      text = after(text, source_.file);
      const auto line =
          starts_with_any(text, {":", "("}) ? leading_number(text.substr(1, 9)) : std::nullopt;
      const auto place = place_of(static_cast<int>(line.value_or(0)));
      result += place.file;
      if (place.line == 0) continue;
      result += formatted("{}{}", text.substr(0, 1), place.line);
      text.remove_prefix(std::min(text.find_first_not_of("0123456789", 1), text.size()));
    }
    // The notes on an undefined symbol name a file without its folder.
    return replace_all(result.append(text), " in " + path::name(source_.file),
                       " in " + source_.argument);
  }

 private:
  std::size_t string_at(int line) const {
    const auto next = std::upper_bound(starts_.begin(), starts_.end(), line);
    return static_cast<std::size_t>(next - starts_.begin() - 1);
  }

  Place place_of(int line) const {
    if (line < starts_.front() || source_.strings.empty()) return {source_.argument};
    // The bindings open with one line, and then have one for each function.
    const int function = line - starts_.back();
    if (function >= 1 && function <= static_cast<int>(source_.functions.size())) {
      return {"functions", function};
    }
    line = std::min(line, starts_.back() - 1);
    const auto index = string_at(line);
    return {source_.is_list ? formatted("{}[{}]", source_.argument, index) : source_.argument,
            line - starts_[index] + 1};
  }

  // The string may stand in the program several times; the one nearest to the call counts.
  void note_line_in_caller(int line, Diagnostic& diagnostic) const {
    if (line < starts_.front()) return;
    const auto& text = source_.strings[string_at(line)];
    const std::string_view program = source_.caller_text;
    int nearest = 0;
    int here = 1;
    std::size_t counted = 0;
    for (auto at = program.find(text); !text.empty() && at != std::string_view::npos;
         at = program.find(text, at + text.size())) {
      here += line_ends_in(program.substr(counted, at - counted));
      counted = at;
      if (nearest == 0 ||
          std::abs(here - source_.call_line) < std::abs(nearest - source_.call_line)) {
        nearest = here;
      }
    }
    if (nearest == 0) return;
    diagnostic.notes.push_back(
        formatted("that is {}:{}", source_.caller_file, nearest + diagnostic.line - 1));
  }

  const InlineSource& source_;
  std::vector<int> starts_;  // the first line of each string, and the line after the last
};

template <typename Reword>
void reword_all(Report& report, const Reword& reword) {
  const auto change = [&](std::initializer_list<std::string*> texts) {
    for (auto* text : texts) *text = reword(*text);
  };
  change({&report.first_error});
  for (auto& each : report.diagnostics) {
    change({&each.message, &each.subject, &each.file, &each.evidence, &each.help});
    for (auto& note : each.notes) change({&note});
    for (auto& candidate : each.candidates) change({&candidate});
  }
  for (auto& each : report.repairs) change({&each.cause, &each.description, &each.permanent_fix});
}

}  // namespace

void use_callers_names(const Request& request, Report& report) {
  report.log = without_hashed_names(report.log);
  reword_all(report, without_hashed_names);
  if (report.diagnostics.empty()) return;
  for (const auto& source : request.inline_sources) {
    const GeneratedFile file(source);
    for (auto& diagnostic : report.diagnostics) file.point(diagnostic);
    reword_all(report, [&](std::string_view text) { return file.reworded(text); });
  }
}

}  // namespace torchmend
