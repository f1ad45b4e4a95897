// Starts work that no one waits for, and ties it to the life of its owner, the user's process.
//
// The background process is not the owner's child, so the owner's own wait() never meets it, and an
// exit never waits for it. It watches the owner instead, and stops once that has gone.
#pragma once

#include <string>

#include "sys/system.hpp"

namespace torchmend {

constexpr const char* kOwnerOption = "--owner";

// A name for this process that no later process with the same pid gets; "" if there is no /proc.
std::string owner_name(System& system);
bool has_ended(System& system, const std::string& owner);

// Runs `launcher` with `task`, a file that says what to do. False if it could not be started.
bool start_in_background(System& system, const std::string& owner, const Strings& launcher,
                         const std::string& task, Invocation how);

}  // namespace torchmend
