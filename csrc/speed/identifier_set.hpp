// Holds the identifiers and include names that occur in a set of headers, to tell which flags can
// affect them. A macro or an include folder that supplies none of these names cannot change how the
// headers are read, so builds that differ only in it can share a precompiled header. The exception
// is a name that the headers paste together with ##, which shared_headers.cpp checks for.
#pragma once

#include <string>
#include <unordered_set>

#include "speed/prefix.hpp"

namespace torchmend {

class IdentifierSet {
 public:
  IdentifierSet() = default;
  explicit IdentifierSet(std::string_view stored);

  // Adds a file's words. Header names in #include lines are left out, because most of those lines
  // are never reached; add_header_names() takes the ones that are.
  void add_source(std::string_view text);
  void add_header_names(std::string_view directive);
  void add_word(std::string_view word) { words_.emplace(word); }
  bool has_word(const std::string& word) const { return words_.count(word) > 0; }
  std::string stored() const;

  // The items of `prefix` that can affect the headers; nothing if a file with this prefix cannot
  // use a shared precompiled header.
  std::optional<Prefix> noticed(System& system, const std::string& directory,
                                const Prefix& prefix) const;

 private:
  std::unordered_set<std::string> words_;  // the first part of an included path stands after a "/"
};

}  // namespace torchmend
