// Reads from a log the facts that advice needs: the platform, the installer, and the versions of
// the tools. Only both ends of a log are searched, so that the cost
// does not grow with its size.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/version.hpp"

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

enum class Platform { linux_or_unknown, windows, macos };

// Empty fields are unknown.
struct LogFacts {
  std::string text;
  Platform platform = Platform::linux_or_unknown;
  std::string installer;    // "pip", "uv" or "poetry", if one was building a package
  std::string being_built;  // the package
  std::string torch;        // "2.5.1+cu124"
  std::optional<Version> toolkit;
  std::optional<Version> msvc;  // the toolset: 14.40
  std::string python;           // "3.11"

  bool is_windows() const { return platform == Platform::windows; }
  bool mentions(std::string_view part) const { return text.find(part) != std::string::npos; }
  // The package that was being built, or a word that stands for it.
  std::string package() const { return being_built.empty() ? "PACKAGE" : being_built; }
  // "export NAME=value", or as the platform's shell writes it.
  std::string setting(std::string_view name, std::string_view value) const;
};

LogFacts read_facts(std::string text);

// The import name of the last installed package that the text has a path into, other than torch
// and the installers; "" if there is none.
std::string last_package_in(std::string_view text);

}  // namespace torchmend::logs
