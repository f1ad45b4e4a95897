// Turns needs into the conda packages to fetch, and a folder of unpacked packages into a toolchain.
// Python does the fetching in between, with py-rattler.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "fetch/missing_tools.hpp"

namespace torchmend {

// Packages that are chosen together.
struct PackageSet {
  Strings specs;  // conda's match specs
  // With dependencies: only the packages whose names start with this are fetched. Without: the
  // newest package for each spec, of the download's CUDA release.
  std::optional<std::string> dependencies;
  bool is_optional = false;  // a spec that nothing matches is passed over
  std::string folder;        // inside the toolchain
};

struct Download {
  ToolNeed need;
  std::string name;     // of the toolchain's folder
  std::string version;  // as in PrivateToolchain
  std::string cuda;     // the release that the packages must belong to; "" for any
  std::vector<PackageSet> sets;
  std::string obstacle;  // why the channel cannot serve the need; "" if it may
};

// The versions of a package that the channel has, by its name.
using ChannelVersions = std::map<std::string, Strings>;

// The packages whose versions plan_downloads() wants to know.
Strings packages_to_look_up();
std::vector<Download> plan_downloads(Machine& machine, const MissingTools& missing,
                                     const ChannelVersions& versions);

// Lays the folder out as builds expect it, and marks it. Returns the variables that make a trial
// build use it.
Environment finish_toolchain(Machine& machine, const Download& download, const std::string& folder,
                             const Strings& packages);
// Marks an unpacked CUTLASS as a toolchain. False, and no mark, if it meets no need.
bool finish_cutlass(Machine& machine, const PrivateToolchain& toolchain);

}  // namespace torchmend
