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
    file,       // compared by content
    installed,  // by real path, size and modification time
    dated,      // by size and time alone, which is cheaper for a toolkit's many headers
    resolves,   // a link, by its target: compilers name some headers by their real path
    tree,       // a package's folder, by the names, sizes and times of all files below it
    program,    // a program's name, by the identity of the file that PATH gives for it
    variable,   // an environment variable, by its value
    wrapper,    // a script that stands in for a compiler, by the flags and macros that it adds
  };

  Kind kind = Kind::file;
  std::string path;
  std::string state;
  std::string signature;  // while a file's signature is unchanged, its content need not be read
};

// False for the kinds whose `path` holds a name or a command, and so belongs to no folder.
bool is_path(Input::Kind kind);

// Records that a tool looked for `names` in `folders`, and that only the files in `found` were
// there. Each name and folder is listed once, since there may be thousands of both.
struct Search {
  Strings folders;
  std::set<std::string> names;
  std::set<std::string> found;  // paths
};

// Marks a result that may have been compiled with narrowed headers.
struct NarrowedRow {
  static constexpr const char* kTag = "narrowed";
  int rules = 0;  // the version of narrowing
  auto fields() { return std::tie(rules); }
};

// Those of `names` that exist in `folder`. A name that `skip` accepts costs no system call, and is
// left out.
Strings names_in(System& system, const std::string& folder, const std::set<std::string>& names,
                 const std::function<bool(const std::string&)>& skip = nullptr);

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
  void add(Search search);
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

// When to check the costly inputs. Torch has some 10,000 headers, too many to check in every warm
// load, and a wrapper script has to be run. So a load checks those only when stock torch would
// compile: after one of the user's files has been saved, or the library has been deleted.
enum class Trees { if_sources_were_saved, as_the_library_has_gone, always };

// Describes the first input that has changed; "" if none has. Rows in `verified` are skipped, and
// unchanged ones are added to it, because the objects of one build share most of their inputs.
std::string first_change(Machine& machine, const Manifest& manifest, const std::string& directory,
                         Trees trees = Trees::always, std::set<Row>* verified = nullptr);

}  // namespace torchmend
