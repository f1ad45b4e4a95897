// Decides what to do about a setup.py that asked torch for a GPU, was told there is none, and then
// failed or left out its CUDA sources. nvcc needs no GPU, so in an image build or on a login node
// the script can be run again with torch.cuda.is_available() answering yes.
// python/torchmend/_hooks/setup_script.py watches the script and acts on the verdict.
#pragma once

#include <string>

#include "model/report.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Describes a script that asked for a GPU, and has since failed or called setup().
struct SetupRun {
  std::string script;
  Strings variables_read;     // the environment variables that it names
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
