// Precompiled headers in the cache, shared by every file whose prefix they cannot tell apart.
#pragma once

#include "cache/entries.hpp"
#include "speed/survey.hpp"

namespace torchmend {

enum class HeaderKind { full, narrowed };

class SharedHeaders {
 public:
  SharedHeaders(const Compilation& compilation, Prefix prefix, HeaderKind kind);

  // Equal for all prefixes with the same includes, compiler and other flags.
  const std::string& family() const { return family_; }
  const Prefix& prefix() const { return prefix_; }

  // Offers each entry that suits the prefix, until `take` accepts one.
  std::optional<Entry> find(const std::function<bool(const Entry&)>& take) const;
  // Publishes `survey` with the files in the work folder that have these names.
  void publish(const PrefixSurvey& survey, const Strings& names) const;

 private:
  bool suits(const Entry& entry) const;
  bool never_spells_left_out_macro(const Entry& entry, const Vocabulary& vocabulary,
                                   const Prefix& noticed) const;

  const Compilation& compilation_;
  Prefix prefix_;
  std::string family_;
};

// The headers that an entry stands for.
Strings files_behind(System& system, const Entry& entry);

}  // namespace torchmend
