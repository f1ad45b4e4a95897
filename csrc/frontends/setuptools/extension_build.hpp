// Builds one extension of a setup.py, with repairs.
//
// setuptools stays in charge. It hands over the extension as several plans, first the compiles and
// then the link. They write where setuptools says. setuptools never loads what it
// builds, so the linked file is inspected for problems that would make a load fail. If only
// compiling again can fix one, the link's plan takes the earlier steps in.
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

  // x.cpp and x.cu both become x.o, and without ninja one silently overwrites the other.
  Report make_objects_distinct(const Strings& sources, Strings& objects) const;

 private:
  Report run_plan(const Request& request, const Plan& plan, const Console& console);

  Machine& machine_;
  ToolChoices choices_;
  std::vector<Request> guesses_;
};

// Compiles such a guess into the cache alone, and says nothing. Throws whenever it gives up.
void compile_ahead(Request request, Machine& machine, Ticket& ticket);

}  // namespace torchmend
