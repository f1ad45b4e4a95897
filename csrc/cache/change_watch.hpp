// Detects inputs that changed while a build was running.
//
// A manifest is recorded after the compiler has read its files. It is true only if no file was
// written, no link retargeted and no parent folder replaced in between. A path that was given to
// expect() is compared with its state at start(). Any other path is judged by its change time,
// which misleads if a file server's clock is ahead of ours. So a path that looks changed is added
// to the expected ones, and the next attempt compares its state instead.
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

  // Makes each later start() record the state of this absolute path, and of every folder and link
  // on the way to it.
  void expect(const std::string& path) { expected_.insert(path); }
  void start();

  // The first of these absolute paths that has changed; "" if none has.
  std::string first_changed(const std::set<std::string>& paths);

 private:
  // Each link and folder on the way to `path`, ending with the file that it resolves to.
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
