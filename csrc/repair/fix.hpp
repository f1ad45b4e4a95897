// A Fix says what to change, and not how. It is a plain value: the same fix becomes an edit of
// commands under load(), a variable under `torchmend run`, and a -D option under CMake.
#pragma once

#include <map>
#include <string>
#include <variant>

#include "model/architecture.hpp"
#include "model/cmake.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/gpu_tools.hpp"
#include "toolchain/libraries.hpp"

namespace torchmend {

enum class Role { c, cxx, nvcc_host };

// One compiler, and what the work asks of it.
struct CompilerUse {
  Role role = Role::cxx;
  std::string program;
  std::string standard;  // "c++17"; "" for any
  bool needs_openmp = false;
};

struct UseCompilers {
  struct Swap {
    CompilerUse old;
    Compiler compiler;
  };
  std::vector<Swap> swaps;
};
struct UseToolkit {
  Toolkit toolkit;
};
// For the commands that name no architecture. Empty if every command names its own.
struct UseArchitectures {
  Archs archs;
};
struct UseNinja {
  std::string path;
};
struct UsePtxas {
  Assembler ptxas;
};
struct UseDriver {
  std::string library;
};
struct AddHeaders {
  std::string folder;
  bool are_pythons = false;  // or else CUDA's
};
// Lets the linker find one library, and no other of its folder.
struct ExposeLibrary {
  Library library;
  std::string name;              // as after -l
  bool must_come_first = false;  // the linker has found an unfit file of that name
};
// Lets the loader find a library that the linker has found.
struct MakeLoadable {
  Library library;
};
struct LimitJobs {
  int jobs = 1;
};
struct MoveTemporaryFiles {
  std::string from;
};
// Goes on where torch would have given up.
struct SkipCheck {
  TorchCheck check;
};
// Compiles without narrowed headers. That only undoes a speed-up of ours, so it is not announced.
struct UseFullHeaders {};
struct RenameObjects {};
// Compiles nothing from these sources, which are headers or are compiled already.
struct SkipSources {
  Strings headers;
  Strings linked;  // these go to the linker as they are
};
// Runs this step before the link, and links its output too.
struct AddDeviceLink {
  Step step;
  bool links_device_runtime = false;
};
// New options for some commands. Such edits are too varied to word afterwards, so each brings the
// two phrases of its notice.
struct EditSteps {
  std::map<std::size_t, Step> steps;  // by their place in the plan
  std::string description;
  std::string permanent_fix;
  bool is_patchable = false;  // as in Repair
  Environment variables;      // as in ToolChoices
};
struct DefineForCMake {
  CMakeEntries entries;
  Environment variables;
  std::string description;  // with the next: "" to name the -D options
  std::string permanent_fix;
};
// Lets a package's build import a Python module that it has not declared, such as torch.
struct SupplyModule {
  std::string name;
};
// Has a setup script do what it would do with a GPU in sight.
struct AssumeGpu {};
// Has a setup script compile its sources, where it would download a prebuilt wheel.
struct BuildFromSource {};
// Has the installer build a package again.
struct Rebuild {};

struct Fix {
  std::variant<UseCompilers, UseToolkit, UseArchitectures, UseNinja, UsePtxas, UseDriver,
               AddHeaders, ExposeLibrary, MakeLoadable, LimitJobs, MoveTemporaryFiles, SkipCheck,
               UseFullHeaders, RenameObjects, SkipSources, AddDeviceLink, EditSteps, DefineForCMake,
               SupplyModule, AssumeGpu, BuildFromSource, Rebuild>
      what;
  Grade grade = Grade::safe;
  bool may_break = false;   // errors that appear afterwards may be its doing
  bool recompiles = false;  // it is about Plan::with_earlier_steps()
  Strings gives_up;         // tools that have failed this work, and are not to be chosen again

  // What it was chosen by, apart from the commands. A cached result is stale once that changes.
  Strings relies_on;  // files
  bool depends_on_gpus = false;
  bool depends_on_architecture_list = false;

  // Null if it is of another kind.
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&what);
  }
};

}  // namespace torchmend
