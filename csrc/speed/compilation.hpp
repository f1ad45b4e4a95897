// A Compilation is one compiler call that the launcher has intercepted. It derives the commands
// that the faster routes run in its place. Only plain calls qualify: any call with a flag that
// changes how preprocessing works is run as it is.
#pragma once

#include <optional>
#include <string>

#include "cache/extensions.hpp"
#include "model/plan.hpp"
#include "speed/narrow/tokens.hpp"
#include "toolchain/driver.hpp"

namespace torchmend {

struct Compilation {
  Machine& machine;
  Plan plan;  // of the one step
  std::string work;
  EntryOwner extension;

  const Step& step() const { return plan.steps.front(); }
  std::string file(std::string_view name) const;  // a path in the work folder
  const Driver& host_driver() const;
  // False if large temporary files in the work folder might leave no room for a build's objects.
  bool has_room() const;

  // The command that preprocesses the source into `file`, and writes the step's depfiles.
  Strings preprocessing_to(const std::string& file) const;
  // The command without its inputs and outputs, for text that has been preprocessed already.
  Strings after_preprocessing() const;
  // Writes the depfile for a compile whose compiler has not written it.
  void write_depfile(const Strings& files) const;

  Exit run(Strings argv, const Environment& changes = {}) const;
};

// `words`, then `more`.
Strings operator+(Strings words, const Strings& more);

// The step for `argv`, if that compiles one C++ or CUDA file to an object and has no flag that
// makes the preprocessor's work hard to follow.
std::optional<Step> plain_compile_step(const Strings& argv);
// A flag that makes the result depend on declarations that nothing uses, or on the compiler's
// reading the source itself; "" if there is none.
std::string flag_against_narrowing(const Compilation& compilation);
// True if the compile failed for lack of memory or disk space, which says nothing about the file.
bool was_starved(const Exit& exit);

OriginOf origins_for(const Compilation& compilation);

}  // namespace torchmend
