// A setup.py that asks torch whether there is a GPU. nvcc needs none, so in an image build or on a
// login node the script can be run again with that one question answered yes.
#pragma once

#include <string>

#include "model/report.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// A script that asked, and has now either failed or called setup().
struct SetupRun {
  std::string script;
  std::string error;          // "Type: text"; "" if it reached setup()
  Strings sources;            // of the extensions that it gave to setup()
  bool was_told_yes = false;  // this is the second run
  std::string first_error;    // of the first run; "" if that one reached setup()
  bool can_run_again = true;
};

struct SetupVerdict {
  bool run_again = false;
  Report report;  // empty if there is nothing to say
};

SetupVerdict judge_setup_run(Machine& machine, const SetupRun& run);

}  // namespace torchmend
