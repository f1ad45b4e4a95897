// Makes the names of files, types and symbols in a log short and readable. A log may come from
// Windows, so both kinds of slash separate folders. A short mangled name can expand to gigabytes,
// so one that might is left mangled.
#pragma once

#include <string>
#include <string_view>

namespace torchmend::logs {

// What follows the last slash or backslash.
std::string_view base_name(std::string_view path);

// True for "C:..." of Windows.
inline bool has_drive(std::string_view path) {
  return path.size() > 1 && path[1] == ':';
}

// What follows the last space; "" for an empty text.
std::string_view last_word(std::string_view text);

// "at::Tensor" for "const class ::at::Tensor".
std::string_view without_keywords(std::string_view type);

// One short line: long template arguments become <...>, and what is still too long is cut.
std::string shortened(std::string_view text);

// Like shortened(), but a text that is short enough keeps its template arguments.
std::string fitted(std::string_view text);

// `symbol` itself if it is not mangled, or could take long to demangle.
std::string demangled(std::string_view symbol);

// The CUDA library that defines a C function, as -l names it; "" if it is not one of theirs.
std::string_view cuda_library_of(std::string_view symbol);

// True for an option of cl that looks like a path elsewhere, such as /O2.
bool is_msvc_flag(std::string_view word);

// True for the files of Python and CMake, whose errors have a line too.
bool is_script(std::string_view file);

}  // namespace torchmend::logs
