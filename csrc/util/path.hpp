// Manipulates POSIX paths as text. Nothing here looks at the disk, so symlinks are not resolved;
// System::real_path() does that.
#pragma once

#include <string>
#include <string_view>

#include "util/text.hpp"

namespace torchmend::path {

bool is_absolute(std::string_view path);
// `name` inside `directory`, or `name` itself if it is absolute.
std::string join(std::string_view directory, std::string_view name);
std::string parent(std::string_view path);
std::string name(std::string_view path);
std::string stem(std::string_view path);
// The name with "_" for every character that a shell or ninja might act on.
std::string plain_name(std::string_view path);
// Drops ".", ".." and repeated slashes; a ".." after a symlink may then name another place.
std::string normal(std::string_view path);
// True for `directory` itself too.
bool is_under(std::string_view path, std::string_view directory);
bool is_under_any(std::string_view path, const Strings& directories);

}  // namespace torchmend::path
