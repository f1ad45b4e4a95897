// Reads from a log the facts that advice needs: the platform, the installer, and the versions of
// the tools. Only both ends of a log are searched, so that the cost
// does not grow with its size.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "diagnose/advice/platform.hpp"
#include "model/version.hpp"
#include "util/text.hpp"

namespace torchmend::logs {

// Keeps the start and the end of a text that comes in pieces.
class Excerpt {
 public:
  void add(std::string_view piece);
  std::string text() const;

 private:
  std::string head_;
  std::string tail_;
};

// Empty fields are unknown.
struct LogFacts {
  std::string text;
  bool is_pasted = false;  // it does not come straight from a tool on this machine
  Platform platform = Platform::unknown;
  std::string installer;    // "pip", "uv" or "poetry", if one was building a package
  std::string being_built;  // the package
  std::string requirement;  // "name==1.0", only if the installer took that package from an index
  std::string torch;        // "2.5.1+cu124"
  std::optional<Version> toolkit;
  std::optional<Version> msvc;  // the toolset: 14.40
  std::string python;           // "3.11"

  bool is_windows() const { return platform == Platform::windows; }
  bool mentions(std::string_view part) const { return text.find(part) != std::string::npos; }
  bool mentions_any(Choices parts) const { return contains_any(text, parts); }
  // torchmend itself runs on Linux alone.
  bool may_be_linux() const { return !is_windows() && platform != Platform::macos; }
  // Only the traceback of our own process says that torchmend is in the package's environment.
  bool can_rebuild() const { return mentions("torchmend.__version__ = "); }
  bool has_python_from(int minor) const { return leading_number(after(python, ".")) >= minor; }
  // The address at which a setup script has looked for a prebuilt wheel, or "".
  std::string guessed_wheel() const;
  // "export NAME=value", or as the platform's shell writes it.
  std::string setting(std::string_view name, std::string_view value) const;
};

LogFacts read_facts(std::string text, bool is_pasted);

// The import name of the last installed package that the text has a path into, other than torch
// and the installers; "" if there is none.
std::string last_package_in(std::string_view text);
// The same, for only the file of a traceback's last frame.
std::string package_of_last_frame(std::string_view text);

}  // namespace torchmend::logs
