// The front end for a whole command. Python runs the command with the variables of the plan, and
// hands back its output. An installer that failed is run again if other variables may help. Any
// other command runs once, since a user's script may do what must not be done twice.
#pragma once

#include <optional>
#include <string>

#include "engine/repair_loop.hpp"
#include "frontends/command/command_line.hpp"

namespace torchmend {

struct CommandRun {
  int status = 0;
  bool was_interrupted = false;
  std::string log;
  bool has_reported_error = false;  // torchmend inside one of its processes has named the cause
  Repairs repairs;                  // those that were made inside its processes
  Diagnostics suspects;             // the modules that its builds looked for in vain
  bool can_be_repeated = true;      // false if it has read its input from a pipe
  bool may_offer_torchmend = true;  // false if the user has pinned the builds' torchmend by hash
  PythonInstall python;             // set if it built for another environment than the context's
  TorchInstall torch;
};

class CommandJob {
 public:
  CommandJob(Machine& machine, const Strings& argv);
  CommandJob(const CommandJob&) = delete;
  CommandJob& operator=(const CommandJob&) = delete;

  CommandKind kind() const { return kind_; }
  // The variables to change for the next run; nothing once the job has ended.
  std::optional<Environment> next_variables() const;
  // Those that every build of the next run is to be given.
  const Strings& supplied_modules() const { return supplied_modules_; }
  void observe(CommandRun run);
  // A failed report without errors means that there is nothing to add to what the command said.
  Report report();

 private:
  Diagnostics causes_of(const CommandRun& run);

  Machine& machine_;
  const Request request_;
  const CommandKind kind_;
  Strings supplied_modules_;
  RepairLoop loop_;
  bool has_diagnosis_ = false;
};

}  // namespace torchmend
