// Compiles and links a load() in a private folder, taking every object that it can from the cache.
// The commands still run in torch's build folder, so that relative paths in flags mean the same.
#pragma once

#include <map>
#include <string>

#include "build/runner.hpp"
#include "cache/change_watch.hpp"
#include "cache/entries.hpp"

namespace torchmend {

class Workshop {
 public:
  explicit Workshop(const Runner& runner)
      : runner_(runner),
        machine_(runner.machine),
        scratch_(machine_.store),
        watch_(machine_.system) {}

  Attempt make(const Plan& plan);

  // These describe the last successful make().
  Entry stage_result(const Manifest& manifest, const Records& extra_rows);
  Manifest manifest() const;
  // A file that kept changing while it was compiled; the result must then not be published.
  const std::string& restless_file() const { return restless_; }

 private:
  Plan relocated(Plan plan);
  bool reuse(const Plan& plan, std::size_t step, const std::string& key);
  Attempt make_once(const Plan& plan);
  void harvest(const Plan& plan, std::size_t step, const std::string& key);

  const Runner& runner_;
  Machine& machine_;
  Scratch scratch_;
  ChangeWatch watch_;
  std::string result_;
  std::map<std::size_t, Manifest> inputs_;
  std::string restless_;
};

}  // namespace torchmend
