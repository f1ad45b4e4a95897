#include "sys/windows/files.hpp"

#include <filesystem>
#include <sstream>

namespace torchmend::files {

namespace fs = std::filesystem;

bool exists(const std::string& path) try {
  return fs::exists(fs::u8path(path));
} catch (const fs::filesystem_error&) {
  return false;
}

Strings list(const std::string& directory) try {
  Strings names;
  for (const auto& entry : fs::directory_iterator(fs::u8path(directory))) {
    names.push_back(entry.path().filename().u8string());
  }
  std::sort(names.begin(), names.end());
  return names;
} catch (const fs::filesystem_error&) {
  return {};
}

std::ifstream open(const std::string& path) try {
  return std::ifstream(fs::u8path(path), std::ios::binary);
} catch (const fs::filesystem_error&) {
  return {};
}

std::string read(const std::string& path) {
  std::ostringstream text;
  text << open(path).rdbuf();
  return text.str();
}

}  // namespace torchmend::files
