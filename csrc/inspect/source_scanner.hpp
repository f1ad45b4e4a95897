// Reads a step's own sources, and finds in them what the installed torch and CUDA have removed.
// One scanner reads each file once, so all of its answers are about the same text.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "model/plan.hpp"
#include "port/uses.hpp"
#include "toolchain/toolkits.hpp"

namespace torchmend {

// Valid for as long as its scanner lives.
struct Scan {
  port::TranslationUnit unit;
  port::Uses uses;
  Strings own_names;

  // The file and line, as a compiler would report them.
  std::pair<std::string, int> location_of(const port::Use& use) const;
  // "file:line"
  std::string place_of(const port::Use& use) const;
};

class SourceScanner {
 public:
  SourceScanner(Machine& machine, const Plan& plan);
  SourceScanner(const SourceScanner&) = delete;
  SourceScanner& operator=(const SourceScanner&) = delete;

  // The step's `porting` says which names count as missing, and whether dead branches are read.
  Scan scan(const Step& step);
  // The project's copies of installed libraries that the step includes, or has on its path.
  std::vector<port::BundledLibrary> bundled_libraries(const Step& step, const Scan& scan) const;
  // Where torch or the toolkit keeps that library; "" if neither does.
  std::string installed_library(const std::string& name) const;

  const port::Files& files() const { return files_; }

 private:
  port::Compile compile_of(const Step& step) const;
  port::Macros macros_of(const Step& step) const;

  Machine& machine_;
  std::string directory_;
  Toolkit toolkit_;
  Strings installed_folders_;
  port::Files files_;
  std::map<std::string, std::unique_ptr<port::SourceFile>> opened_;
};

// Some old code gives errors that look like any mistake. If the error lies at a removed name, or
// in a bundled library that clashes, this gives the diagnostic that cause and returns true.
bool recognise_old_source(Machine& machine, const Plan& plan, const Step& step,
                          Diagnostic& diagnostic);

}  // namespace torchmend
