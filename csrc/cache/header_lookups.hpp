// Repeats the preprocessor's header searches, and records what could change their outcome.
//
// A dependency file lists only the headers that were found. With all of those unchanged, a compile
// still reads other code if a header appears in an earlier folder, a link is retargeted, or
// `__has_include` gets a new answer. So the manifest also records absent names and links.
#pragma once

#include <limits>
#include <map>
#include <set>
#include <string>

#include "cache/directives.hpp"
#include "cache/observation.hpp"
#include "toolchain/search_path.hpp"

namespace torchmend {

class HeaderLookups {
 public:
  // `read` holds the files that the compiler found.
  HeaderLookups(Observation& observation, SearchPath search, const std::set<std::string>& read,
                const std::string& source);

  // `folder` holds the file that has the #include.
  void add_include(const std::string& folder, const HeaderName& header);
  // Adds a name whose mere existence affects the compile, as with `__has_include`.
  void add_test(const std::string& folder, const HeaderName& header);
  // For an #include whose name is not known.
  void add_unknown_include(const std::string& folder) { unknown_includers_.insert(folder); }

  void record();
  // gcc lists a system header by its real path. If its name is not known, the link that led to it
  // has to be searched for. `plain_folders` are known to hold no system headers.
  void record_links(const Strings& plain_folders);

 private:
  static constexpr std::size_t kEverywhere = std::numeric_limits<std::size_t>::max();

  // A tree of header names, split at their slashes, so that one missing folder rules out all the
  // names below it.
  struct Names {
    std::map<std::string, Names> below;
    std::size_t last_folder = 0;  // no search went past this place in the search path
    bool is_tested = false;

    void add(std::string_view name, std::size_t last, bool is_test = false);
    bool has(std::string_view name) const;
  };

  // Folders, each with its position in the search path.
  using Folders = std::vector<std::pair<std::string, std::size_t>>;

  void add_read_file(const std::string& file);
  void record_in(const Folders& folders, const Names& names);
  void record_present(const std::string& file, const Names& name);
  void find_links(const std::string& folder, int depth, std::size_t& budget, Strings& links);

  Observation& observation_;
  System& system_;
  SearchPath search_;
  const std::set<std::string>& read_;
  std::multimap<std::string, std::size_t> places_;  // positions, by each spelling of a folder
  Names searched_;
  std::map<std::string, Names> beside_;
  std::set<std::string> unknown_includers_;
  std::set<std::pair<std::int64_t, Nanoseconds>> read_dates_;
};

}  // namespace torchmend
