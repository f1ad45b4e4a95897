// Detects inputs that changed while a build was running.
//
// A manifest is recorded after the compiler has read its files, so it is true only if nothing moved
// in between: no file written, no link retargeted, no parent folder swapped. A path that was
// announced with expect() is compared with its state at the start. Any other path is judged by its
// change time. A file server's clock may be ahead of ours, so a path that looked changed is
// expected from then on, and the next attempt does not depend on that clock.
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

  // Has each later start() note the state of this absolute path, and of every folder and link on
  // the way to it.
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
