// Compiles and links a load() in a private folder, taking every object that it can from the cache.
// The commands still run in torch's build folder, so that relative paths in flags mean the same.
#pragma once

#include <map>
#include <string>

#include "cache/change_watch.hpp"
#include "cache/relocation.hpp"
#include "engine/runner.hpp"
#include "storage/entries.hpp"

namespace torchmend {

class CachedBuilder {
 public:
  explicit CachedBuilder(const Runner& runner)
      : runner_(runner),
        machine_(runner.machine),
        scratch_(machine_.store),
        watch_(machine_.system) {}

  // The attempt says if an input changed meanwhile, or another rank deleted torch's folder.
  Attempt make(const Plan& plan);

  // These describe the last successful make().
  Entry stage_result(const Rows& rows);
  Manifest manifest() const;
  // An input that kept changing while it was compiled; the result must then not be published.
  const std::string& changed_input() const { return changed_input_; }

 private:
  // Where the cache keeps the object of one step.
  struct Slot {
    Relocation relocation;
    std::string key;
  };

  Plan in_scratch(Plan plan);
  void shorten_command(Step& step);
  bool reuse(const Plan& plan, std::size_t step);
  void store_step(const Plan& plan, std::size_t step);
  Entry staged(const std::string& file, const Rows& rows);

  Runner runner_;
  Machine& machine_;
  Scratch scratch_;
  ChangeWatch watch_;
  std::string result_;
  std::map<std::size_t, Manifest> inputs_;
  std::map<std::size_t, Slot> slots_;
  std::set<Row> verified_;
  std::string changed_input_;
};

}  // namespace torchmend
