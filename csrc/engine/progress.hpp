// Words the progress line: files done of files in all, and the time left.
//
// A setup.py runs many plans, and a background process compiles its later files meanwhile. So every
// run notes in one log when its files begin and end, and the line is worded from that log. The log
// exists only in a process that somebody watches. Without it nothing is noted.
#pragma once

#include <string>
#include <vector>

#include "engine/console.hpp"
#include "engine/job_pool.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

class Progress {
 public:
  Progress(Machine& machine, const Request& request, const Console& console, const JobPool& pool);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // These steps are about to run. The next two methods take a place among them.
  void expect(const std::vector<Step>& steps);
  void begin(std::size_t step);
  void end(std::size_t step);
  // Takes the first `jobs` files that have not ended for running, other than the `known` ones.
  void assume_running(int jobs, const std::vector<bool>& known);

  // To be called often. The line appears after a second, and changes once a second.
  void show();

 private:
  struct File {
    std::string key;  // "" for a step that compiles nothing, and once it has ended
    std::string source;
    Nanoseconds began = 0;
  };

  void note(char event, const std::string& key, Nanoseconds last_time = 0);
  std::string key_of_time(const std::string& source) const;

  Machine& machine_;
  const Request& request_;
  const Console& console_;
  std::string log_;
  std::string project_;  // what one line is about: a load() call, or a whole setup.py
  std::vector<File> files_;
  Nanoseconds next_showing_ = 0;
};

}  // namespace torchmend
