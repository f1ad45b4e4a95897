#include "model/cmake.hpp"

#include "util/environment.hpp"

namespace torchmend {

std::string_view cmake_entry_name(std::string_view line) {
  if (starts_with_any(line, {"#", "//"}) || !contains(line, "=")) return "";
  return line.substr(0, line.find_first_of(":="));
}

CMakeCall read_cmake_call(const Strings& argv) {
  CMakeCall call{argv.size() > 1};
  bool has_preset = false;
  for (std::size_t i = 1; i < argv.size(); ++i) {
    const auto& word = argv[i];
    if (starts_with_any(word, {"--help", "--version", "--list-presets", "-P"}) ||
        is_one_of(word, {"--build", "--install", "--open", "--workflow", "--find-package", "-E",
                         "-N", "-h", "-H", "-version", "--system-information"})) {
      return {};
    }
    has_preset |= starts_with(word, "--preset");
    const bool has_next =
        i + 1 < argv.size() && is_one_of(word, {"-S", "-B", "-C", "-D", "-U", "-G", "-T", "-A",
                                                "--preset", "--toolchain", "--install-prefix"});
    if (!starts_with(word, "-")) {
      call.folder = word;
      continue;
    }
    const auto value = has_next ? argv[++i] : word.substr(std::min<std::size_t>(word.size(), 2));
    if (starts_with(word, "-B")) call.build_folder = value.substr(starts_with(value, "=") ? 1 : 0);
    if (starts_with(word, "-D")) {
      call.definitions[std::string(cmake_entry_name(value))] = after(value, "=");
    }
  }
  // A preset names its build folder in a file, with macros that only CMake can expand.
  if (has_preset && call.build_folder.empty()) return {};
  return call;
}

CMakeEntries read_cmake_cache(std::string_view text) {
  CMakeEntries entries;
  for (const auto& line : split(text, "\r\n")) {
    const std::string name(cmake_entry_name(line));
    if (!name.empty()) entries[name] = after(line, "=");
  }
  return entries;
}

std::string found_value(const CMakeEntries& entries, const std::string& name) {
  const auto value = value_of(entries, name);
  return ends_with(value, "NOTFOUND") ? "" : value;
}

}  // namespace torchmend
