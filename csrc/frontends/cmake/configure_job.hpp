// The front end for CMake's configure step. Python runs each command that the job asks for, and
// hands back its output.
//
// The job also has CMake read a file of hooks, which puts a launcher before each compiler. Both
// files lie in the build folder, so that it still builds when torchmend is gone.
#pragma once

#include <optional>
#include <string>

#include "engine/repair_loop.hpp"
#include "model/cmake.hpp"

namespace torchmend {

// "" if the command configures nothing.
std::string cmake_build_folder(Machine& machine, const Strings& argv);

class ConfigureJob {
 public:
  // `hooks` and `launcher` are the texts of the two files.
  ConfigureJob(Machine& machine, const Strings& argv, const std::string& hooks,
               const std::string& launcher);
  ConfigureJob(const ConfigureJob&) = delete;
  ConfigureJob& operator=(const ConfigureJob&) = delete;

  // Null once the job has ended.
  const Plan* next_plan() const { return loop_.next_plan(); }
  void observe(int status, const std::string& log);
  // Call it once the job has ended.
  Report finish();
  Report report() const { return loop_.report(); }

 private:
  Diagnostics flaws_in(const std::string& log);
  void follow_projects_torch(const CMakeEntries& cache);
  void forget_for_next_run();
  std::string read_cache() const;

  Machine& machine_;
  const Request request_;
  const std::string earlier_cache_;
  std::string compilers_from_variables_;  // lines of the first run's cache
  RepairLoop loop_;
};

}  // namespace torchmend
