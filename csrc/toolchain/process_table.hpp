// Finds the processes that descend from one, and the memory that they hold. Many kernels do not
// list a process's children, so this reads each process's parent, once.
#pragma once

#include <map>

#include "sys/system.hpp"

namespace torchmend {

class ProcessTable {
 public:
  explicit ProcessTable(System& system) : system_(system) {}

  void refresh();
  // The process and its descendants, as of the last refresh().
  Strings family_of(std::string_view pid) const;
  // What they hold now, less mapped files, which count as free memory.
  std::int64_t memory_of_family(std::string_view pid) const;

 private:
  std::optional<std::int64_t> status(const std::string& pid, Choices fields) const;

  System& system_;
  std::map<std::string, std::string> parents_;
};

}  // namespace torchmend
