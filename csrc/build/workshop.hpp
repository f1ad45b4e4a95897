// Compiles and links a load() in a private folder, taking every object that it can from the cache.
// The commands still run in torch's build folder, so that relative paths in flags mean the same.
#pragma once

#include <map>
#include <string>

#include "build/runner.hpp"
#include "cache/entries.hpp"

namespace torchmend {

class Workshop {
 public:
  explicit Workshop(const Runner& runner)
      : runner_(runner), machine_(runner.machine), scratch_(machine_.store) {}

  Attempt make(const Plan& plan);

  // These describe the last successful make().
  Entry stage_result(const Records& extra_rows);
  Records inputs_of(const Plan& plan, std::size_t step) const;
  // A file that kept changing while it was compiled; the result must then not be published.
  const std::string& restless_file() const { return restless_; }

 private:
  Plan relocated(Plan plan);
  bool reuse(const Plan& plan, std::size_t step, const std::string& key);
  Attempt make_once(const Plan& plan);
  void harvest(const Plan& plan, std::size_t step, const std::string& key, Nanoseconds started);

  const Runner& runner_;
  Machine& machine_;
  Scratch scratch_;
  std::string result_;
  std::map<std::size_t, Records> inputs_;
  std::map<std::string, std::string> signatures_;  // of input files, from before the current run
  std::string restless_;
};

}  // namespace torchmend
