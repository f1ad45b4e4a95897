// A rule sees one message. These functions see the whole log's facts too, and use them to settle a
// clue's code and to word its help with the names, versions and commands of that machine.
#pragma once

#include "diagnose/advice/log_facts.hpp"
#include "diagnose/rules/rule.hpp"

namespace torchmend::logs {

// Each may change the clue. They run in this order, and a later one has the last word.
void advise_on_install(const LogFacts& facts, Clue& clue);
void advise_on_package(const LogFacts& facts, Clue& clue);
void advise_on_tools(const LogFacts& facts, Clue& clue);
void advise_for_windows(const LogFacts& facts, Clue& clue);
void advise_for_macos(const LogFacts& facts, Clue& clue);

// For a log that shows no cause: the stage at which it stopped, and its last exception.
Diagnostic describe_stop(const LogFacts& facts);

}  // namespace torchmend::logs
