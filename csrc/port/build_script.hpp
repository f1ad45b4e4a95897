// Edits of a setup.py, or of the file that calls load(). Only flags that stand in the text as
// string literals can be changed; a method that finds none returns false, and the user is told.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "port/edit.hpp"

namespace torchmend::port {

class BuildScript {
 public:
  explicit BuildScript(std::string text);

  // Changes a flag wherever a literal holds it as a whole word.
  bool replace_flag(std::string_view flag, std::string_view replacement);
  // Removes the list items that spell these consecutive words. Where they are no list items, they
  // become `fallback`, which has as many words.
  bool remove_flag(const std::vector<std::string>& words, const std::vector<std::string>& fallback);
  // Turns one list item into several.
  bool split_item(std::string_view item, const std::vector<std::string>& words);
  // Removes the list item that names this folder, or ends its path.
  bool remove_folder(std::string_view folder);
  bool add_nvcc_flag(std::string_view flag);
  // Adds a folder below torch's CUDA_HOME to the include path.
  bool add_toolkit_folder(std::string_view relative);

  // The line that sets the variable whatever the user exported; 0 if none does.
  int line_overwriting(std::string_view variable) const;
  // The environment variables that it reads by name.
  std::vector<std::string> variables_read() const;

  const std::string& text() const { return text_; }
  const Edits& edits() const { return edits_; }

 private:
  struct Token {
    std::size_t offset = 0;
    std::size_t length = 0;
    std::size_t quote_length = 0;  // 0 unless it is a string
    std::size_t opener = 0;        // the bracket that it stands in; itself if there is none
  };

  std::string_view word(std::size_t at) const;
  // The text between a string's quotes; nothing for another token.
  std::optional<std::string_view> literal(std::size_t at) const;
  bool is_list_item(std::size_t first, std::size_t last) const;
  void remove_items(std::size_t first, std::size_t last);
  void set_literal(std::size_t at, std::string_view value);
  // The opening brackets of the calls of load(), load_inline() and torch's Extension functions.
  std::vector<std::size_t> build_calls() const;
  std::optional<std::size_t> keyword_in(std::size_t call, std::string_view keyword) const;
  bool add_keyword(std::size_t call, const std::string& argument);
  bool extend_list(std::size_t value, const std::string& item);
  bool add_nvcc_flag_to(std::size_t call, const std::string& item);

  std::string text_;
  std::vector<Token> tokens_;
  Edits edits_;
};

}  // namespace torchmend::port
