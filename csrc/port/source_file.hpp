// A C++ or CUDA file as tokens and logical lines, before any preprocessing. Comments make no
// tokens and a literal makes one, so a name inside either is never taken for code. Any bytes are
// safe input.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/lexer.hpp"

namespace torchmend::port {

struct Token {
  std::size_t offset = 0;
  std::size_t length = 0;
  int line_number = 0;
  bool is_word = false;
  std::optional<std::size_t> partner;  // of a (, [ or {, and of its closer: the other one

  std::size_t end() const { return offset + length; }
};

// A logical line: backslashes, or a comment, may join several physical ones.
struct Line {
  std::size_t first = 0;  // its first token
  std::size_t last = 0;   // one past its last token
  std::size_t end = 0;    // the offset after its newline
  std::string directive;  // "include", "if" and so on; "" for code
};

struct Include {
  std::string name;
  bool is_quoted = false;
  std::size_t token = 0;  // the name with its quotes or angle brackets
};

// The tokens from `first` up to, and without, `last`.
struct Span {
  std::size_t first = 0;
  std::size_t last = 0;
};

class SourceFile {
 public:
  SourceFile(std::string file_path, std::string file_text);

  // The token's text; "" for an index outside the file, so callers may look around freely.
  std::string_view operator[](std::size_t token) const;
  bool is_word(std::size_t token) const { return token < tokens.size() && tokens[token].is_word; }
  std::string_view text_of(Span span) const;
  // The header that an #include names. Nothing for another line, or for a name made by a macro.
  std::optional<Include> include_on(const Line& line) const;
  // The token that closes the (, [, { or < at `open`; nothing if none does.
  std::optional<std::size_t> closer_of(std::size_t open) const;
  // The comma-separated items between the bracket at `open` and its closer.
  std::vector<Span> arguments_at(std::size_t open) const;

  std::string path;
  std::string text;
  std::vector<Token> tokens;
  std::vector<Line> lines;
};

}  // namespace torchmend::port
