// An Observation collects the manifest of one step, choosing for each file the cheapest check that
// is safe. It also collects the paths for a ChangeWatch: the manifest is recorded after the step
// has run, and is true only if none of them changed meanwhile.
#pragma once

#include <set>
#include <string>

#include "cache/manifest.hpp"
#include "model/plan.hpp"
#include "toolchain/packages.hpp"

namespace torchmend {

struct Observation {
  Observation(Machine& observer, const Plan& observed)
      : machine(observer), plan(observed), packages(observer, observed) {}

  // Resolves a relative path against the plan's directory, where the tools run.
  std::string where(const std::string& path) const;
  void record(Input::Kind kind, const std::string& path);
  // Records a file that a tool has read, by the cheapest kind that is safe for it.
  void record_file(const std::string& file);
  void record_absent(const std::string& folder, const Strings& names);
  // If `path` goes through a symlink, records where it leads.
  void record_link(const std::string& path);

  Machine& machine;
  const Plan& plan;
  Packages packages;
  Manifest manifest;
  std::set<std::string> watched;  // absolute paths that must not change during the step
  std::set<std::string> named;    // files that only a flag names, which may be outputs
};

}  // namespace torchmend
