// Works out which Visual C++ and which toolkit torch would build with on Windows, and whether they
// and Python's own files will do. It only reads files.
#pragma once

#include <string>
#include <vector>

#include "model/candidate.hpp"
#include "model/diagnostic.hpp"

namespace torchmend::windows {

struct Folder {
  std::string title;  // a Visual Studio's name, or where a toolkit was found
  std::string path;
};

// What Python has seen. Empty strings mean "none".
struct Sightings {
  std::vector<Folder> studios;   // newest first
  std::vector<Folder> toolkits;  // if `has_cuda_home`, the first is the one that torch finds
  bool has_cuda_home = false;
  bool is_in_prompt = false;  // the user has set up Visual C++, and torch leaves it so
  std::string cl_on_path;
  std::string torch_cuda;  // "13.2"
  std::string python_prefix;
  std::string python_version;  // "3.11"
};

struct Survey {
  std::vector<Candidate> compilers;
  std::vector<Candidate> toolkits;
  std::string python_header;  // these two are empty if the file is missing
  std::string python_library;
  Diagnostics obstacles;
};

Survey survey(const Sightings& seen);

}  // namespace torchmend::windows
