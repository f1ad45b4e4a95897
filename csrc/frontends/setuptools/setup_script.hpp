// Decides what to do about a setup.py that stops at a gate of its own, before any compiler runs: it
// sees no GPU or nvcc, finds nvcc too old, or fetches a prebuilt wheel that is of no use. The
// script can then be run again with the switch that opens the gate.
// python/torchmend/_hooks/setup_script watches the script and acts on the verdict.
#pragma once

#include <string>
#include <vector>

#include "model/report.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// What was seen of one run. With no `least_cuda` and no `wheel`, it lacks a GPU or a toolkit.
struct SetupRun {
  std::string script;
  std::string error;  // "Type: text"; "" if it has not failed
  bool can_run_again = true;

  std::string least_cuda;   // the version of the test that it failed under
  std::string wheel;        // the name of the one that it has fetched, or failed to
  Strings wheel_libraries;  // unpacked from that wheel

  Strings sources;                    // of the extensions that it gave to setup()
  bool has_asked_for_gpu = false;     // and there is none
  bool misses_toolkit = false;        // it looks on PATH or in CUDA_HOME, where there is none
  bool was_told_yes = false;          // in this run, when it asked for a GPU
  bool has_failed_with_cuda = false;  // a run that had the CUDA sources has failed

  // The project's own switches that are not set yet. The first two are "NAME=VALUE".
  std::string cuda_switch;
  std::string build_switch;
  std::string list_variable;  // for its architectures
  std::string list_separator;
  bool list_has_dots = false;  // 8.6 and not 86
  bool has_own_list = false;   // the user has set such a variable
};

struct SetupVerdict {
  bool run_again = false;
  Report report;  // of that repair, or else of the cause; empty if there is nothing to say
  Environment variables;
  bool answers_yes = false;       // when the script asks for a GPU
  std::vector<int> capabilities;  // of the GPUs that it is then told of
};

SetupVerdict judge_setup_run(Machine& machine, const SetupRun& run);

}  // namespace torchmend
