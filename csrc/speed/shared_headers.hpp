// Stores and finds precompiled headers in the cache. Different files and extensions share one if
// their prefixes (prefix.hpp) differ only in macros and folders that cannot affect the headers.
// Like any cached result, it is used only while its manifest holds.
#pragma once

#include "speed/prefix_analysis.hpp"
#include "storage/entries.hpp"

namespace torchmend {

// The flags and directives that a header was precompiled with.
struct PrefixRow {
  static constexpr const char* kTag = "given";
  Strings items;
  auto fields() { return std::tie(items); }
};

class SharedHeaders {
 public:
  SharedHeaders(const Compilation& compilation, Prefix prefix);

  // Equal for all prefixes with the same includes, compiler and other flags.
  const std::string& family() const { return family_; }
  const Prefix& prefix() const { return prefix_; }

  // Offers each entry that suits the prefix, until `take` accepts one.
  std::optional<Entry> find(const std::function<bool(const Entry&)>& take) const;
  // Publishes the file in the work folder that is named `precompiled`, and was made from `header`.
  void publish(const PrefixAnalysis& analysis, const std::string& header,
               const std::string& precompiled) const;

 private:
  bool suits(const Entry& entry) const;
  bool never_spells_left_out_macro(const Entry& entry, const IdentifierSet& identifiers,
                                   const Prefix& noticed) const;

  const Compilation& compilation_;
  Prefix prefix_;
  std::string family_;
};

// The header files that went into an entry's precompiled header.
Strings files_behind(System& system, const Entry& entry);

}  // namespace torchmend
