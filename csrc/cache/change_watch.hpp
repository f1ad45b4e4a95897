// Tells whether a path has led to something else at any time since a build started.
//
// A manifest is taken after the compiler has read its files, so it is true only if nothing moved
// in between: no file written, no link retargeted, no folder swapped on the way to it. What was
// known at the start is compared with its state then. For the rest the change time decides, and
// as a file server's clock may be ahead, a path that looked changed is known at the next start.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "sys/system.hpp"

namespace torchmend {

class ChangeWatch {
 public:
  explicit ChangeWatch(System& system, Nanoseconds since = 0) : system_(system), since_(since) {}

  // Makes an absolute path, and all that leads to it, known at each later start.
  void expect(const std::string& path) { expected_.insert(path); }
  void start();

  // The first of these absolute paths that has changed; "" if none has.
  std::string first_changed(const std::set<std::string>& paths);

 private:
  // Each link and folder on the way to `path`, and what it ends at.
  Strings route_to(const std::string& path);
  std::string state_of(const std::string& place);
  bool has_changed(const std::string& place);

  System& system_;
  Nanoseconds since_;
  std::set<std::string> expected_;
  std::map<std::string, std::string> states_;
  std::map<std::string, Strings> listings_;
};

}  // namespace torchmend
