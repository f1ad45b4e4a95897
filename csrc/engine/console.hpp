// The callbacks through which a running build reaches the user. The core prints nothing itself, and
// each callback does nothing by default.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace torchmend {

// How a build in progress reaches the user.
struct Console {
  std::function<void(std::string_view)> echo = [](std::string_view) {
  };  // tools' output, if verbose
  std::function<void(std::string_view)> notice = [](std::string_view) {};  // one message
  // Gets wordings of one line, each on a line of its own and the longest first. "" clears it.
  std::function<void(std::string_view)> progress = [](std::string_view) {};

  bool shows_progress = false;  // somebody is watching a terminal
  std::string quicker_setting;  // a setting that would shorten the wait
};

}  // namespace torchmend
