// A gate is a process that stands before one compile, and runs it only while the build's scheduler
// (engine/scheduler.hpp) allows. So ninja stays in charge of what is to be compiled.
//
// The gate makes an empty file whose name says who it is, and whether it is held. The scheduler
// renames that file. A compile that becomes held is stopped, and later starts afresh. A gate that
// has lost its file lets the compile run.
#pragma once

#include <string>

#include "sys/system.hpp"

namespace torchmend {

constexpr const char* kGateOption = "--gate";
// Holds the scheduler's process (background.hpp), a space, and the prefix of the gates' files.
constexpr const char* kGateVariable = "_TORCHMEND_GATES";

struct Gate {
  std::string command;  // a digest
  std::string process;  // as from owner_name()
  bool is_held = false;

  std::string file(const std::string& prefix) const;
  static Gate of_file(const std::string& prefix, std::string_view file);
};

std::string digest_of_command(System& system, const Strings& argv);
// While this file exists there is room for any compile, and a new gate need not wait.
std::string open_sign(const std::string& prefix);

Exit run_behind_gate(System& system, const Environment& environment, const Strings& argv);

}  // namespace torchmend
