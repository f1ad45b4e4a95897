#include "util/path.hpp"

namespace torchmend::path {
namespace {

std::string_view without_trailing_slashes(std::string_view path) {
  while (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  return path;
}

}  // namespace

bool is_absolute(std::string_view path) {
  return starts_with(path, "/");
}

std::string join(std::string_view directory, std::string_view name) {
  if (directory.empty() || is_absolute(name)) return std::string(name);
  std::string result(without_trailing_slashes(directory));
  if (name.empty()) return result;
  if (result != "/") result += '/';
  return result.append(name);
}

std::string parent(std::string_view path) {
  path = without_trailing_slashes(path);
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(without_trailing_slashes(path.substr(0, slash + 1)));
}

std::string name(std::string_view path) {
  path = without_trailing_slashes(path);
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string stem(std::string_view path) {
  const auto file = name(path);
  return file.substr(0, file.rfind('.'));
}

std::string plain_name(std::string_view path) {
  auto result = name(path);
  const auto is_special = [](char c) { return !is_identifier_char(c) && c != '.' && c != '-'; };
  std::replace_if(result.begin(), result.end(), is_special, '_');
  return result;
}

std::string normal(std::string_view path) {
  Strings parts;
  for (auto& part : split(path, "/")) {
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (part != "." && (part != ".." || !is_absolute(path))) {
      parts.push_back(std::move(part));
    }
  }
  if (is_absolute(path)) return "/" + torchmend::join(parts, "/");
  return parts.empty() ? "." : torchmend::join(parts, "/");
}

bool is_under(std::string_view path, std::string_view directory) {
  directory = without_trailing_slashes(directory);
  if (directory.empty() || !starts_with(path, directory)) return false;
  return path.size() == directory.size() || directory == "/" || path[directory.size()] == '/';
}

bool is_under_any(std::string_view path, const Strings& directories) {
  return std::any_of(directories.begin(), directories.end(),
                     [&](const std::string& directory) { return is_under(path, directory); });
}

}  // namespace torchmend::path
