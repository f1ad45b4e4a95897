// Checks an installed package against the torch beside it, by what its libraries import.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/diagnostic.hpp"
#include "sys/windows/pe.hpp"

namespace torchmend::windows {

struct Package {
  std::string name;
  std::string version;
  Strings libraries;
  bool is_from_index = false;  // if not, its name there may belong to another project
};

class TorchLibraries {
 public:
  TorchLibraries(std::string root, std::string version)
      : root_(std::move(root)), version_(std::move(version)) {}

  // It is only a warning if another of the package's libraries fits, which may be the one in use.
  std::optional<Diagnostic> check(const Package& package);

 private:
  std::optional<Diagnostic> obstacle_to(const pe::Imports& imports, const Package& package);
  std::string advise(const Package& package) const;

  std::string root_;
  std::string version_;
  std::map<std::string, std::optional<pe::Names>> exports_;
};

}  // namespace torchmend::windows
