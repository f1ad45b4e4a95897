// The files that a result was made from, as rows of an entry:
//
//   file       path, digest, signature   counts by content
//   installed  path, identity            counts by real path, size and modification time
//   dated      path, size and time       the same for a header, of which there are many
//   resolves   folder, real path         compilers list headers by where symlinks led
//   absent     folder, names...          would have been picked, had it existed
//
// A relative path is taken from the build folder of whoever asks, as the compiler would take it.
#pragma once

#include <string>

#include "sys/system.hpp"
#include "util/records.hpp"

namespace torchmend {

// Changes whenever the file is written or replaced; "" if it does not exist.
std::string signature_of(System& system, const std::string& file);

Record file_row(System& system, const std::string& directory, const std::string& file);
Record installed_row(System& system, const std::string& directory, const std::string& file);

Record dated_row(System& system, const std::string& directory, const std::string& file);

// What no longer holds, in words; "" if all does. Rows of other kinds are passed over.
std::string first_change(System& system, const Records& rows, const std::string& directory);

// The prerequisites in a compiler's make-style dependency file.
Strings read_depfile(std::string_view text);

}  // namespace torchmend
