// A Manifest lists the files that a result was made from, and those whose absence it relied on.
//
// A result is reused only while every input is as it was. Whatever a manifest cannot account for
// is a "gap", and a manifest with a gap never holds. A relative path starts at the build folder
// of whoever asks, as it would for the compiler.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "toolchain/machine.hpp"
#include "util/rows.hpp"

namespace torchmend {

struct Input {
  enum class Kind {
    file,       // counts by content
    installed,  // by real path, size and modification time
    dated,      // by size and time alone, which is cheaper for a toolkit's many headers
    resolves,   // a link, by where it leads: compilers name some headers by their real path
    tree,       // a package's folder, by the names, sizes and times of all files below it
    program,    // a name, by the identity of what PATH gives for it
    variable,   // of the environment, by its value
    wrapper,    // a script in a compiler's place, by the flags and macros that come out of it
  };

  Kind kind = Kind::file;
  std::string path;
  std::string state;
  std::string signature;  // of a file: while it is the same, the content need not be read
};

// Says that no file of one of these names is in one of these folders, but for those that were
// found. Names and folders are listed once each, since there may be thousands of both.
struct Search {
  Strings folders;
  std::set<std::string> names;
  std::set<std::string> found;  // paths
};

// Marks a result that may have been compiled with narrowed headers.
struct NarrowedRow {
  static constexpr const char* kTag = "narrowed";
  auto fields() { return std::tie(); }
};

// Those of `names` that exist in `folder`.
Strings names_in(System& system, const std::string& folder, const std::set<std::string>& names);

// Describes `path` as it is now.
Input observe(Machine& machine, Input::Kind kind, const std::string& directory,
              const std::string& path);

class Manifest {
 public:
  Manifest() = default;
  // Reads an entry's rows. A row of a kind that this release does not know becomes a gap.
  explicit Manifest(const Rows& rows);
  Rows rows() const;

  void add(Input input);
  void add(const Search& search);
  void merge(const Manifest& other);
  Manifest without_gap() const;
  void note_gap(const std::string& reason) {
    if (gap_.empty()) gap_ = reason;
  }

  const std::vector<Input>& inputs() const { return inputs_; }
  const std::string& gap() const { return gap_; }
  const std::map<Strings, Search>& searches() const { return searches_; }

 private:
  std::vector<Input> inputs_;
  std::set<std::string> identities_;
  std::map<Strings, Search> searches_;  // by their folders
  std::string gap_;
};

// Torch alone has some 10,000 headers, too many to look at in every warm load, and a wrapper has to
// be run to be judged. A load looks at those only when stock torch would compile: once one of the
// user's files has been saved again, or the library has gone from the build folder.
enum class Trees { if_sources_were_saved, as_the_library_has_gone, always };

// Describes the first input that has changed; "" if none has. Rows in `verified` are skipped, and
// unchanged ones are added to it, because the objects of one build share most of their inputs.
std::string first_change(Machine& machine, const Manifest& manifest, const std::string& directory,
                         Trees trees = Trees::always, std::set<Row>* verified = nullptr);

}  // namespace torchmend
