// Tells which installed package a header belongs to.
//
// It goes by each package's real folders and never by a part of the path, because a project may
// well have an `include/c++` or a `pybind11` of its own. Conda keeps torch's headers in the
// environment's include folder, beside those of every other package.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

enum class Package { none, torch, standard_library, cuda };

struct PackageFolder {
  Package package = Package::none;
  std::string root;
};

class Packages {
 public:
  // Finds the folders of torch and CUDA. It starts no process that a load from the cache would not
  // start anyway.
  Packages(Machine& machine, const Plan& plan);

  // Adds the C++ library among the folders that a compiler searches by itself.
  void add_standard_library(const Strings& builtin_folders);

  // A relative path starts at the plan's directory.
  const PackageFolder& of_folder(const std::string& folder);
  const PackageFolder& of_file(const std::string& file);

 private:
  void add(Package package, const std::string& root);
  void add_cuda(Machine& machine, const Plan& plan);

  System& system_;
  std::string directory_;
  std::vector<PackageFolder> roots_;
  std::map<std::string, PackageFolder> known_;
};

// The folder that holds ATen/ and torch/.
std::string torch_include_folder(Machine& machine);
// The C++ standard that torch's headers insist on, such as 17; 0 if they do not say.
int least_torch_standard(Machine& machine);

}  // namespace torchmend
