// Reads build.ninja into steps, and writes steps back as one. The reader knows only the part of
// ninja's language that torch, and clients that replace its writer, use. It throws Unrecognised for
// other statements, and the build is then left to torch.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/plan.hpp"

namespace torchmend {

// Throws Unrecognised. Torch does not escape most paths, so each of `literal_paths` is read as
// plain text wherever it stands, however it is quoted.
std::vector<Step> read_ninja_file(std::string_view text, const Strings& literal_paths = {});

struct NinjaLayout {
  std::string state_directory;  // for ninja's own logs; "": where it runs
  bool incremental = false;     // ninja watches sources and headers
};

// Throws Unrecognised for text that ninja cannot spell.
std::string write_ninja_file(const std::vector<Step>& steps, const NinjaLayout& layout);

// The step that one of setuptools' commands amounts to.
Step step_from_command(const Strings& argv);

}  // namespace torchmend
