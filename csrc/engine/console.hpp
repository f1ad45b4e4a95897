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
  std::function<void(std::string_view)> notice = [](std::string_view) {};    // one message
  std::function<void(std::string_view)> progress = [](std::string_view) {};  // "" clears the line
};

}  // namespace torchmend
