// All that the core asks of Windows: it reads files, and starts and changes nothing. Paths are
// UTF-8, and any error gives the answer "nothing".
#pragma once

#include <fstream>
#include <string>

#include "util/text.hpp"

namespace torchmend::files {

bool exists(const std::string& path);
Strings list(const std::string& directory);  // sorted names
std::ifstream open(const std::string& path);
std::string read(const std::string& path);

}  // namespace torchmend::files
