// A Context holds what only the calling Python process knows: its environment, and where its Python
// and torch are. Settings holds the TORCHMEND_* variables. The core works from this copy, so it
// never has to change the process's own environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/diagnostic.hpp"
#include "model/version.hpp"
#include "util/environment.hpp"
#include "util/text.hpp"

namespace torchmend {

struct TorchInstall {
  std::string root;  // the folder of the torch package; "" if there is none
  std::string version;
  std::optional<Version> cuda;
  std::string cuda_home;      // cpp_extension's attribute; "" for None
  std::string replaced_home;  // what it was before torchmend corrected it
};

struct PythonInstall {
  std::string executable;
  std::string version;
  std::string prefix;
  std::string include;
  Strings import_paths;
  std::string base_prefix;  // of the Python that a virtual environment was made from
};

enum class RepairLevel { none, safe, risky };
enum class SpeedLevel { off, safe, max };
enum class Consent { ask, always, never };

struct Settings {
  RepairLevel repair = RepairLevel::safe;
  SpeedLevel speed = SpeedLevel::safe;
  Consent download = Consent::ask;
  std::string cache_directory;  // "": the default
  std::int64_t cache_size = std::int64_t{5} << 30;
  bool trust_shared_cache = false;
  bool no_compile = false;

  bool allows(Grade grade) const {
    return repair >= (grade == Grade::safe ? RepairLevel::safe : RepairLevel::risky);
  }
};

Settings read_settings(const Environment& environment);

struct Context {
  Environment environment;
  std::string working_directory;
  PythonInstall python;
  TorchInstall torch;
  std::string interpreter;  // a plain Python; `python.executable` may be a program that embeds one
  std::string gpu_script;   // the Python file that lists the GPUs
  std::string compat_headers;    // the folder of the compatibility headers
  Strings launcher;              // the command that calls launch() with the words after it
  Strings ninja_folders;         // where the ninja package that torchmend depends on may be
  std::string owners_libstdcxx;  // in the background: the one that the user's process has mapped

  std::string variable(const std::string& name) const { return value_of(environment, name); }
};

}  // namespace torchmend
