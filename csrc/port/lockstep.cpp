#include "port/lockstep.hpp"

#include "util/format.hpp"

namespace torchmend::port {
namespace {

bool is_barrier(std::string_view word) {
  return contains(lowercase(word), "sync") || contains(lowercase(word), "barrier");
}

// The names that are declared volatile, or are given a pointer that was cast to volatile.
Strings volatile_names(const UnitFile& entry) {
  const auto& file = *entry.file;
  Strings names;
  for (auto at : entry.code) {
    if (file[at] != "volatile" || contains(file[at - 1], "asm")) continue;
    auto start = at;
    while (file.is_word(start - 1) || is_one_of(file[start - 1], {"(", "<"})) --start;
    if (file[start - 1] == "=") add_once(names, std::string(file[start - 2]));
    while (!is_one_of(file[at + 1], {"[", "=", ",", ")", ";", ""})) ++at;
    if (file.is_word(at)) add_once(names, std::string(file[at]));
  }
  return names;
}

class Search {
 public:
  explicit Search(const UnitFile& entry) : file_(*entry.file), names_(volatile_names(entry)) {}

  // The token of the first read that depends on another thread's write; 0 if there is none.
  std::size_t in(Span span, bool repeats_loops = true) {
    for (auto at = span.first; at < span.last && !names_.empty(); ++at) {
      if (is_barrier(file_[at]) || is_one_of(file_[at], {"__global__", "__device__"})) {
        written_.clear();
      } else if (file_[at] == ";") {
        written_.merge(writing_);
        writing_.clear();
      } else if (repeats_loops && is_one_of(file_[at], {"for", "while"})) {
        // The body is searched twice, since one iteration reads what the last has written.
        if (const auto read = in(loop_at(at), false)) return read;
      } else if (has(names_, file_[at]) && file_[at + 1] == "[" && reads_another_slot(at)) {
        return at;
      }
    }
    return 0;
  }

 private:
  Span loop_at(std::size_t at) const {
    const auto body = file_.closer_of(at + 1).value_or(at) + 1;
    auto end = body;
    while (!is_one_of(file_[end], {"{", ";", ""})) ++end;
    return {body, file_[end] == "{" ? file_.closer_of(end).value_or(end) : end + 1};
  }

  bool reads_another_slot(std::size_t at) {
    const auto close = file_.closer_of(at + 1).value_or(at + 1);
    const auto index = replace_all(file_.text_of({at + 1, close + 1}), " ", "");
    const auto next = file_[close + 1];
    if (is_one_of(next, {"=", "+=", "-=", "*=", "|=", "&=", "^="})) writing_[file_[at]] = index;
    const auto earlier = written_.find(file_[at]);
    return next != "=" && earlier != written_.end() && earlier->second != index;
  }

  const SourceFile& file_;
  Strings names_;
  // The index at which each array is written: in this statement, and since the last barrier.
  std::map<std::string_view, std::string> writing_;
  std::map<std::string_view, std::string> written_;
};

}  // namespace

std::string find_lockstep(const TranslationUnit& unit) {
  for (const auto& entry : unit) {
    if (const auto read = Search(entry).in({0, entry.file->tokens.size()})) {
      return formatted("{}:{}", entry.path, entry.file->tokens[read].line_number);
    }
  }
  return "";
}

}  // namespace torchmend::port
