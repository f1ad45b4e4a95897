#include "speed/narrow/tokens.hpp"

#include <limits>

#include "util/lexer.hpp"
#include "util/text.hpp"

namespace torchmend {
namespace {

// True for a pragma that must be kept or dropped together with the statement or function after it.
bool belongs_to_next(std::string_view directive) {
  return starts_with(directive, "#pragma ") &&
         starts_with_any(trim(after(directive, "#pragma")),
                         {"unroll", "nounroll", "GCC unroll", "GCC ivdep", "GCC novector",
                          "clang loop", "omp ", "nv_exec_check_disable", "hd_warning_disable"});
}

// True if `#pragma pack` has a name in it. clang expands a macro there only when it compiles, and
// in preprocessed text it would take the name for a label.
bool packs_by_name(std::string_view directive) {
  if (!starts_with(directive, "#pragma pack")) return false;
  const auto words = split(after(directive, "pack"), " \t(),");
  return std::any_of(words.begin(), words.end(), [](const std::string& word) {
    return !is_digit(word.front()) && !is_one_of(word, {"push", "pop"});
  });
}

}  // namespace

Tokens::Tokens(std::string_view text, const OriginOf& origin_of) : text_(text) {
  if (text.size() >= std::numeric_limits<Index>::max()) throw NeedsFullHeaders("it is too long");
  tokens_.reserve(text.size() / 4);
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    if (is_space(text[at])) continue;  // much of the text, and not worth a call
    const auto [kind, length] = first_lexeme(text.substr(at));
    end = at + length;
    if (kind == LexemeKind::blank) continue;
    if (kind == LexemeKind::comment) throw NeedsFullHeaders("it has comments");
    if (kind == LexemeKind::open_literal) throw NeedsFullHeaders("a quote is left open");
    if (text[at] == '#') {
      end = std::min(text.find('\n', at), text.size());
      read_directive(at, end, origin_of);
    } else {
      add(at, end, kind == LexemeKind::word ? intern(text.substr(at, length)) : kNoName);
    }
  }
  if (!open_.empty()) throw NeedsFullHeaders("a bracket is left open");
  tokens_.push_back({static_cast<Index>(text.size())});
}

NameId Tokens::intern(std::string_view word) {
  return names_.try_emplace(word, static_cast<NameId>(name_count())).first->second;
}

NameId Tokens::find_name(std::string_view word) const {
  const auto found = names_.find(word);
  return found == names_.end() ? kNoName : found->second;
}

void Tokens::read_directive(std::size_t from, std::size_t to, const OriginOf& origin_of) {
  const auto line = text_.substr(from, to - from);
  directives_.push_back(line);
  if (starts_with(line, "# ") || starts_with(line, "#line ")) {
    const auto file = after(line, "\"");
    if (!file.empty()) origin_ = origin_of(file.substr(0, file.rfind('"')));
    return;
  }
  if (packs_by_name(line)) throw NeedsFullHeaders("it may pack by a macro");
  // clang would expand a macro in these too, and no error would show that it has not.
  if (origin_ == Origin::user &&
      starts_with_any(line, {"#pragma weak", "#pragma redefine_extname"})) {
    throw NeedsFullHeaders("a pragma may name a symbol by a macro");
  }
  if (belongs_to_next(line)) add(from, to);
  if (starts_with_any(after(line, "#pragma "), {"GCC ", "clang ", "nv_diag", "diag_", "pack"}))
    return;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const auto end = end_of_word(line, at);
    if (end > at) pragma_names_.push_back(intern(line.substr(at, end - at)));
    at = end;
  }
}

void Tokens::add(std::size_t from, std::size_t to, NameId name) {
  const auto index = static_cast<Index>(tokens_.size());
  tokens_.push_back({static_cast<Index>(from), static_cast<Index>(to - from), name, 0, origin_});
  const char c = text_[from];
  if (c == '(' || c == '[' || c == '{') open_.push_back(index);
  if (c != ')' && c != ']' && c != '}') return;
  const char opener = c == ')' ? '(' : c == ']' ? '[' : '{';
  if (open_.empty() || text_[tokens_[open_.back()].offset] != opener) {
    throw NeedsFullHeaders("its brackets do not pair up");
  }
  tokens_[open_.back()].partner = index;
  open_.pop_back();
}

}  // namespace torchmend
