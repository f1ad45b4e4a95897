#include "sys/system.hpp"

#include <cerrno>
#include <system_error>

#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

FileError::FileError(int error_number, const std::string& file)
    : std::runtime_error(
          formatted("{}: '{}'", std::generic_category().message(error_number), file)),
      number(error_number),
      path(file) {}

bool FileError::is_out_of_space() const {
  return number == ENOSPC || number == EDQUOT;
}

bool System::is_directory(const std::string& path) {
  const auto info = stat(path);
  return info && info->is_directory;
}

bool System::is_file(const std::string& path) {
  const auto info = stat(path);
  return info && !info->is_directory;
}

bool System::is_program(const std::string& path) {
  return is_file(path) && allows(path, Access::execute);
}

void System::write(const std::string& path, std::string_view content) {
  const auto temporary = temporary_path(path::parent(path));
  try {
    create(temporary, content);
    rename(temporary, path);
  } catch (const FileError& error) {
    remove_tree(temporary);
    throw FileError(error.number, path);
  }
}

std::string System::temporary_path(const std::string& directory) {
  const auto name = std::string(kTemporaryPrefix) + unique_name();
  return path::join(directory, name + "." + digest(name).substr(0, 8));
}

bool System::is_temporary_path(const std::string& path) {
  const auto name = path::stem(path);
  return starts_with(name, kTemporaryPrefix) && ends_with(path, "." + digest(name).substr(0, 8));
}

Strings System::children(const std::string& directory, std::string_view prefix) {
  Strings paths;
  for (const auto& name : list(directory)) {
    if (starts_with(name, prefix)) paths.push_back(path::join(directory, name));
  }
  return paths;
}

std::string signature_of(const FileInfo& info) {
  return formatted("{} {} {} {}", info.inode, info.size, info.modified, info.changed);
}

std::string System::signature(const std::string& path) {
  const auto info = stat(path);
  return info ? signature_of(*info) : "";
}

std::string System::identity(const std::string& path) {
  const auto info = stat(path);
  if (!info) return "missing";
  return formatted("{} {} {}", real_path(path), info->size, info->modified);
}

}  // namespace torchmend
