// A Request is what Python hands to the core for one build or check: the commands that torch would
// have run, and the errors that torch would have raised before running them. The exceptions here
// tell Python to leave the build to torch.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/plan.hpp"

namespace torchmend {

// Stands for CUDA_HOME in captured commands when torch has none.
constexpr std::string_view kNoToolkit = "/torchmend-no-cuda-toolkit";

// One argument of a load_inline call, inside the file that torch generated from it.
struct InlineSource {
  std::string file;
  std::string argument;  // "cpp_sources"
  Strings strings;       // torch has joined them with line ends
  bool is_list = false;
  int first_line = 1;
  Strings functions;  // torch has bound each on a line of its own, after the strings
  std::string caller_file;
  std::string caller_text;
  int call_line = 0;
};

struct Request {
  std::string name;
  std::string directory;
  bool verbose = false;
  bool says_routes = false;  // how each file was compiled
  bool is_jit = true;        // false: setuptools, whose result is installed and not loaded here
  bool is_executable = false;
  bool is_first_call = true;  // for this name in this process
  bool is_guess = false;      // a build that the program is only expected to ask for

  std::string ninja_file;          // torch's build.ninja, or else
  std::vector<Strings> commands;   // the commands that setuptools would spawn
  Strings paths;                   // sources and include folders, which torch may have misquoted
  bool torch_chose_archs = false;  // TORCH_CUDA_ARCH_LIST reaches the commands
  std::vector<InlineSource> inline_sources;
  std::string script;                          // the setup.py, or the file that called load()
  int line_overwriting_list = 0;               // where the script sets TORCH_CUDA_ARCH_LIST
  Strings project_sources;                     // of all the extensions of a setup.py
  Repairs earlier_repairs;                     // what its earlier extensions and files needed
  std::map<TorchCheck, std::string> refusals;  // what torch raised, as "Type: text"
  std::string package;                         // what the setup.py builds, as "name==version"

  bool refused_at(TorchCheck check) const { return refusals.count(check) > 0; }
};

// Torch, or a client's patch of it, did something that the core does not understand.
class Unrecognised : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Commands that ninja or the shell is sure to refuse, so that no plan can be made of them.
class Unreadable : public Unrecognised {
 public:
  explicit Unreadable(Diagnostic why) : Unrecognised(why.message), cause(std::move(why)) {}

  Diagnostic cause;
};

// A build that is known to be right only when torch runs it itself.
class LeftToTorch : public Unrecognised {
 public:
  using Unrecognised::Unrecognised;
};

}  // namespace torchmend
