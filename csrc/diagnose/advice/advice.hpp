// A rule sees one message. These functions see the whole log's facts too, and use them to settle a
// clue's code and to word its help with the names, versions and commands of that machine.
#pragma once

#include "diagnose/advice/log_facts.hpp"
#include "diagnose/rules/rule.hpp"

namespace torchmend::logs {

// Each may change the clue. They run in this order, and a later one has the last word.
void advise_on_install(const LogFacts& facts, Clue& clue);
void advise_on_extension(const LogFacts& facts, Clue& clue);
void advise_on_package(const LogFacts& facts, Clue& clue);
void advise_on_loader(const LogFacts& facts, Clue& clue);
void advise_on_gpu(const LogFacts& facts, Clue& clue);
void advise_on_tools(const LogFacts& facts, Clue& clue);
void advise_on_missing_file(const LogFacts& facts, Clue& clue);
void advise_on_source(const LogFacts& facts, Clue& clue);
void advise_for_windows(const LogFacts& facts, Clue& clue);
void advise_for_macos(const LogFacts& facts, Clue& clue);

// The installed package that an error at load time is about; "" if the log does not tell. Unless it
// is well known, the name is a guess from a folder's, and must never go into an install command.
std::string package_of(const LogFacts& facts, const Clue& clue);
// How to replace that package by its build for the torch that is installed.
std::string advise_replacement(const LogFacts& facts, const std::string& package);
// True if it was torch itself that failed to load, and not a package built on it.
bool is_torchs_own(const Clue& clue);
bool is_from_triton(const LogFacts& facts, const Clue& clue);

// For a torch that cannot load its own libraries.
constexpr const char* kMixedTorch =
    "libraries of two torches are mixed: take any other torch or libtorch out of LD_LIBRARY_PATH; "
    "if `conda list` and `pip list` both show one, or nothing else helps, install torch in a new "
    "environment";
constexpr const char* kForeignDll =
    "another copy of a DLL was loaded ahead of the one that torch brings: import torch before "
    "other native packages, and take the folders of other CUDA, cuDNN and OpenMP libraries off "
    "PATH; if that does not help, install torch in a new environment";

// For a log that shows no cause: the stage at which it stopped, and its last exception.
Diagnostic describe_stop(const LogFacts& facts);

}  // namespace torchmend::logs
