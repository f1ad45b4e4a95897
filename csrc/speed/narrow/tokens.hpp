// Splits the preprocessor's output into tokens, pairs up the brackets, and notes from the line
// markers whose code each token is. Any bytes are safe input: malformed text throws
// NeedsFullHeaders.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace torchmend {

// The text cannot be shown to mean the same with fewer declarations.
class NeedsFullHeaders : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Index = std::uint32_t;
using NameId = std::uint32_t;
constexpr NameId kNoName = 0;

// Who wrote a token. Only the declarations of torch and the other known libraries are ever cut.
enum class Origin : std::uint8_t { user, library, torch };

struct Token {
  Index offset = 0;
  Index length = 0;
  NameId name = kNoName;  // of an identifier or keyword
  Index partner = 0;      // of an opening bracket: the closing one
  Origin origin = Origin::user;
};

// Judges the file that a line marker names.
using OriginOf = std::function<Origin(std::string_view file)>;

// Directives make no tokens, except for pragmas that belong to the code after them.
class Tokens {
 public:
  // Throws NeedsFullHeaders if brackets or quotes do not pair up. `text` must outlive this.
  Tokens(std::string_view text, const OriginOf& origin_of);

  Index size() const { return static_cast<Index>(tokens_.size()) - 1; }
  // Past the end stands an empty token.
  const Token& operator[](Index at) const { return tokens_[at < size() ? at : size()]; }
  std::string_view text(Index at) const {
    return text_.substr((*this)[at].offset, (*this)[at].length);
  }
  bool is_word(Index at) const { return (*this)[at].name != kNoName; }
  // The next token, after the whole group if `at` opens one.
  Index past(Index at) const { return ((*this)[at].partner != 0 ? (*this)[at].partner : at) + 1; }

  std::size_t name_count() const { return names_.size() + 1; }
  NameId find_name(std::string_view word) const;
  const std::vector<std::string_view>& directives() const { return directives_; }
  // The words in pragmas, such as the name in `#pragma weak`.
  const std::vector<NameId>& pragma_names() const { return pragma_names_; }

 private:
  NameId intern(std::string_view word);
  void read_directive(std::size_t from, std::size_t to, const OriginOf& origin_of);
  void add(std::size_t from, std::size_t to, NameId name = kNoName);

  std::string_view text_;
  std::vector<Token> tokens_;
  std::vector<Index> open_;
  std::unordered_map<std::string_view, NameId> names_;
  std::vector<std::string_view> directives_;
  std::vector<NameId> pragma_names_;
  Origin origin_ = Origin::user;
};

}  // namespace torchmend
