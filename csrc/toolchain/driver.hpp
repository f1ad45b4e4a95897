// A Driver holds what differs between gcc, clang and nvcc. Other code reads these fields instead of
// testing which compiler it has. nvcc also takes its host compiler from variables, one of which
// outranks the command line, so use the functions here to read or change it.
#pragma once

#include <string>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct Driver {
  std::string name;

  // The command line.
  std::string language;            // for -x
  std::string source_suffix;       // of a probe's file
  Strings judge_flags;             // make it check its flags, and compile nothing
  Strings host_prefix;             // goes before a flag that is meant for the host compiler
  std::string response_file_flag;  // the file's name follows directly
  Strings flag_variables;          // variables from which it takes further flags
  std::string no_depfile_switch;   // a variable by which users keep dependency flags from it
  Strings keyed_tools;             // helper programs, relative to its folder; part of every key
  Strings other_tools;             // further helper files; recorded in manifests

  // What compiles a step's host code: the step's own program, or the one that nvcc starts.
  std::string (*host_compiler)(Machine&, const Step&) = nullptr;
  void (*set_host_compiler)(Machine&, Plan&, Step&, const std::string& compiler) = nullptr;

  // For text that has been preprocessed and narrowed.
  Strings warnings_excused_in_macros;
  Strings flags_to_use_more_memory;
};

// In the order in which they are preferred as a host compiler.
enum class CompilerKind { gcc, clang, nvcc };

const Driver& driver_for(CompilerKind kind);
// Starts no process, so gcc stands for clang too: their command lines are the same.
const Driver& driver_of(const Step& step);

// Both as in Driver, for the step's own driver.
std::string host_compiler_of(Machine& machine, const Step& step);
void put_compiler(Machine& machine, Plan& plan, Step& step, const std::string& compiler);

// True if the step compiles a .c file as C. Its compiler must then be replaced by a C compiler, as
// a C++ driver would compile the file as C++.
bool compiles_as_c(const Step& step);
// Torch gives a .c file to the C++ compiler. `as_c` has that compiler read it as C.
bool is_c_compiled_as_cxx(const Step& step);
Step as_c(Step step);
// True if nvcc leaves the step's device code for a device link to finish.
bool is_relocatable(const Step& step);
std::string c_compiler_beside(const std::string& compiler);

// The variable that decides nvcc's host compiler; "" if none does.
std::string variable_naming_host(Machine& machine, const Step& step);
// Changes that take -ccbin out of nvcc's variables, so that the one in a command counts.
Environment variables_without_host(Machine& machine);

}  // namespace torchmend
