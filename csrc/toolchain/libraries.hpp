// Finds libraries: the file that the linker would choose for -l<name>, and other copies in
// toolkits, conda environments and pip's packages. The linker ignores which CUDA a library belongs
// to, so each candidate is checked for its major version.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct Library {
  std::string path;
  std::string soname;    // "" for a static library
  int cuda_major = 0;    // of the CUDA release that it came with; 0 if unknown
  bool is_stub = false;  // for linking alone: it must never be loaded
  std::string problem;   // why it cannot be used; "" if it can
};

// `name` is as after -l.
Library inspect_library(Machine& machine, const std::string& file, const std::string& name);

bool is_cuda_library(std::string_view name);
bool is_driver_library(std::string_view name);

// The folders that a link step's own flags and LIBRARY_PATH name, in the linker's order.
Strings named_library_folders(Machine& machine, const Plan& plan, const Step& link);
// The file that -l<name> selects among `folders`; "" if none.
std::string library_in(System& system, const Strings& folders, const std::string& name);
// The file names that -l<name> accepts, the preferred first.
Strings library_file_names(const std::string& name);
// Folders that the dynamic loader searches without being told.
Strings system_library_folders();
// Those in which the loader's cache lists a file of that name.
Strings loader_cache_folders(System& system, std::string_view soname);
// Where NVIDIA's driver may be, if not in the system's own folders.
Strings driver_folders(System& system);

struct LibrarySearch {
  std::vector<Library> candidates;  // the best first
  Strings folders;                  // all that were looked in
};

// Files for -l<name>, also under versioned names. A CUDA library of another major version than
// `cuda_major` gets a problem.
LibrarySearch find_library(Machine& machine, const Plan& plan, const std::string& name,
                           int cuda_major);

// The CUDA major version of the package that a lib or include folder belongs to; 0 if unknown.
int cuda_major_of_folder(Machine& machine, const std::string& folder);

}  // namespace torchmend
