// A version number of up to three parts, as CUDA, compilers and ninja print it. Missing parts count
// as 0, and any suffix is ignored.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace torchmend {

struct Version {
  std::array<int, 3> parts{};

  // Reads the dotted numbers that `text` starts with: "12.1", "2.3.1+cu121".
  static std::optional<Version> parse(std::string_view text);

  int major_part() const { return parts[0]; }
  int minor_part() const { return parts[1]; }
  bool same_minor(const Version& other) const {
    return parts[0] == other.parts[0] && parts[1] == other.parts[1];
  }
  std::string text() const;  // major.minor

  bool operator<(const Version& other) const { return parts < other.parts; }
  bool operator==(const Version& other) const { return parts == other.parts; }
};

}  // namespace torchmend
