// Builds one extension of a setup.py, with repairs.
//
// setuptools stays in charge. It hands over the extension as several plans, first the compiles and
// then the link. They write where setuptools says. setuptools never loads what it
// builds, so the linked file is inspected for problems that would make a load fail. If only
// compiling again can fix one, setuptools is asked for another pass.
#pragma once

#include "engine/console.hpp"
#include "engine/job_pool.hpp"
#include "model/report.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

class ExtensionBuild {
 public:
  explicit ExtensionBuild(Machine& machine) : machine_(machine) {}

  Report run(Request request, const Console& console);
  // The compiles that setuptools is expected to ask for later. They start with the next run().
  void look_ahead(std::vector<Request> guesses) { guesses_ = std::move(guesses); }
  // Checks the request without building it.
  Report check(const Request& request);
  // Call it each time that setuptools is through with the extension, or has given up on it.
  bool needs_another_pass(bool has_succeeded);

  // x.cpp and x.cu both become x.o, and without ninja one silently overwrites the other.
  Report make_objects_distinct(const Strings& sources, Strings& objects) const;

 private:
  enum class Pass { first, with_other_compiler, as_at_first };

  Report run_plan(const Request& request, const Plan& plan, const Console& console);

  Machine& machine_;
  ToolChoices choices_;
  std::vector<Request> guesses_;
  Pass pass_ = Pass::first;
  std::optional<Diagnostic> cause_to_compile_for_;
};

// Compiles such a guess into the cache alone, and says nothing. Throws whenever it gives up.
void compile_ahead(Request request, Machine& machine, Ticket& ticket);

}  // namespace torchmend
