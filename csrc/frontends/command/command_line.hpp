// Reads the command line of `torchmend run`, and those of the installers below it. Builds are
// served whatever started them; the command line only decides whether the whole command may be
// run a second time, and which options a further install must repeat.
#pragma once

#include "toolchain/machine.hpp"

namespace torchmend {

enum class CommandKind {
  installer,      // pip, `build` or a setup.py
  uv_installer,   // uv's pip, sync, add or build
  hooked_script,  // any other use of this very Python, with torchmend inside it
  shell,          // one that reads its commands from the user
  other,
};

CommandKind kind_of_command(Machine& machine, Strings argv);

// "sync" for `uv --directory app sync`.
std::string uv_subcommand(const Strings& argv);
// The values that an option has, written as "--name value", "--name=value" or "-nvalue".
Strings option_values(const Strings& argv, Choices names);
// The options of pip or uv that say where packages come from, with their values.
Strings index_options(const Strings& argv);

}  // namespace torchmend
