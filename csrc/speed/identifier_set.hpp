// The words that a set of headers contains. A macro or an include folder that offers none of them
// cannot change how those headers are read, unless they build its name with ##.
#pragma once

#include <string>
#include <unordered_set>

#include "speed/prefix.hpp"

namespace torchmend {

class IdentifierSet {
 public:
  IdentifierSet() = default;
  explicit IdentifierSet(std::string_view stored);

  // It leaves out the names in #include lines, most of which are never reached.
  void add_source(std::string_view text);
  void add_header_names(std::string_view directive);
  void add_word(std::string_view word) { words_.emplace(word); }
  bool has_word(const std::string& word) const { return words_.count(word) > 0; }
  std::string stored() const;

  // The part of `prefix` that the headers can notice; nothing if they cannot be shared with it.
  std::optional<Prefix> noticed(System& system, const std::string& directory,
                                const Prefix& prefix) const;

 private:
  std::unordered_set<std::string> words_;  // the first part of an included path stands after a "/"
};

}  // namespace torchmend
