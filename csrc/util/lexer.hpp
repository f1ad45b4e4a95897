// The one lexer for C, C++ and CUDA text, before or after preprocessing. Any bytes are safe input:
// every lexeme has at least one byte, and none reaches past the end of the text.
#pragma once

#include <string_view>

namespace torchmend {

enum class LexemeKind {
  blank,  // a space, or a backslash with its newline
  newline,
  comment,
  word,  // an identifier or keyword
  number,
  literal,       // a string or character, with its quotes
  open_literal,  // one that is never closed, as in `#error don't`; it ends with its line
  punctuator,    // ">>" is two, since it may close two lists of template arguments
};

struct Lexeme {
  LexemeKind kind;
  std::size_t length;
};

// The lexeme that `text` starts with. `text` must not be empty.
Lexeme first_lexeme(std::string_view text);
// The offset after the letters, digits and other characters of an identifier that start at `at`.
std::size_t end_of_word(std::string_view text, std::size_t at);
// The offset after a byte-order mark; 0 if there is none.
std::size_t start_of_text(std::string_view text);

}  // namespace torchmend
