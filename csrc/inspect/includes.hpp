// Tells which headers a step's source includes, in which order, and through which of the user's
// lines. The step's own preprocessor is asked, once and only when the first question comes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "toolchain/packages.hpp"

namespace torchmend {

class Includes {
 public:
  Includes(Machine& machine, const Plan& plan, const Step& step)
      : machine_(machine), plan_(plan), step_(step) {}

  // True for a header of the system, the compiler, Python, torch, CUDA, CUTLASS, CUB or Thrust.
  bool is_library(std::string_view file);
  // Whether `#include <header>` has been read by the time the compiler gets to `place`.
  bool has_before(std::string_view header, const Place& place);
  // The user's #include through which a library's file was first read.
  std::optional<Place> leading_to(const std::string& file);
  // A source that holds only the user's includes of libraries, up to the one that leads to `file`.
  // With "" for a file, it holds all of them.
  std::string libraries_up_to(const std::string& file);
  // A file of the user's that a library got when it asked for a header of the system; or "".
  std::string impostor();

 private:
  // An #include line, or the end of one of the user's files.
  struct Event {
    Place user;           // the line itself, or the user's line that led to it
    bool is_direct;       // it stands in the user's file
    std::string operand;  // "<vector>"; "" for an end
    std::string file;     // "" if a guard kept the file from being read again
  };

  const std::vector<Event>& events();
  bool is_same_file(const std::string& a, const std::string& b);

  Machine& machine_;
  const Plan& plan_;
  const Step& step_;
  std::optional<Packages> packages_;
  Strings library_folders_;
  std::map<std::string, bool, std::less<>> libraries_;
  std::optional<std::vector<Event>> events_;
};

}  // namespace torchmend
