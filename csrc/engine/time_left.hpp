// Estimates how long a build still takes, from the time that its files have taken so far.
#pragma once

#include <optional>
#include <vector>

#include "sys/system.hpp"

namespace torchmend {

struct FileTime {
  enum class State { waiting, running, done };
  State state = State::waiting;
  Nanoseconds taken = 0;
  Nanoseconds last_time = 0;  // what it took in an earlier build, if that is known
};

// Nothing while there is no ground for an estimate, as before the first file is done.
std::optional<Nanoseconds> time_left(const std::vector<FileTime>& files, Nanoseconds elapsed);

}  // namespace torchmend
