// A Machine is one build's view of the system: its environment, settings, cache and tools. It looks
// things up only on request and remembers the answers, so a warm load pays only for what it uses.
// It is not safe to share between threads.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "model/context.hpp"
#include "storage/store.hpp"
#include "sys/system.hpp"

namespace torchmend {

// A short run of a tool, to learn something about it from its exit status and output.
struct Probe {
  Strings argv;
  std::string file_name;  // if set, the tool runs in an empty folder that holds this file
  std::string file_text;
  Strings depends_on;  // facts, beyond the program itself, that could change the answer
  Environment environment;
  bool keep_answer = true;
  std::string directory = "/";  // set for a command of the user's, whose paths may be relative
};

// The fix for a tool that is missing: fetch whatever this machine lacks for its torch.
struct FetchTools {
  bool with_cuda = false;
  bool has_consent = false;  // if not, the user may be asked
};

class Machine {
 public:
  Machine(System& system, Context context);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  // Runs a probe. A success is cached on disk under the tool's identity. A failure is not, because
  // installing something else, such as a missing cc1plus, can cure it.
  Exit ask(const Probe& probe);

  // The caller's environment with `changes`, and with tools' messages in English.
  Environment child_environment(const Environment& changes) const;
  Strings path_list(const std::string& variable) const;
  // As the shell would find it; "" if it would not.
  std::string which(const std::string& program, const std::string& directory = "");
  // The System::identity() of a program. If it is a link to ccache, that of the real compiler.
  std::string program_identity(const std::string& program, const std::string& directory = "");
  // The active conda environments, Python's own prefix, and its base.
  Strings environment_prefixes();
  // The folders that may hold pip's packages. Torch's comes first, as an isolated build lacks it.
  Strings site_folders() const;
  // The folders of pip's nvidia packages: .../nvidia/cu13, .../nvidia/curand and so on.
  Strings nvidia_wheels();

  // Computes a fact at its first use.
  template <typename Fact, typename Compute>
  const Fact& once(const std::string& name, const Compute& compute) {
    if (facts_.count(name) == 0) facts_[name] = std::make_shared<Fact>(compute());
    return *static_cast<const Fact*>(facts_[name].get());
  }

  // Looks everything up afresh from now on, as after something was installed.
  void forget() { facts_.clear(); }
  // From now on the context has the caller's variables with these changes, where "" unsets one.
  void correct_variables(const Environment& changes);

  System& system;
  Context context;
  const Settings settings;
  Store store;
  // Python fetches. This gives true if tools have arrived, and may otherwise say why not in a note.
  // It is empty where nothing may be fetched.
  std::function<bool(const FetchTools&, Strings& notes)> fetch;

 private:
  std::map<std::string, std::shared_ptr<void>> facts_;
  Environment corrections_;
  Environment uncorrected_;  // the caller's, while there are corrections
};

// The variables that change what compilers and linkers produce, as "NAME=value".
Strings compiler_variables(const Environment& environment);

}  // namespace torchmend
