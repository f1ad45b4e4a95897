// Reads the names that a DLL or a .pyd exports and imports, from its PE file. Nothing is loaded. A
// file that is damaged, or not a 64-bit one, gives nothing.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

namespace torchmend::pe {

using Names = std::set<std::string>;
// By the DLL's name in lower case. Imports by number are left out, and so are delayed ones, which
// cannot stop a file from loading.
using Imports = std::map<std::string, Names>;

std::optional<Names> exports_of(const std::string& path);
std::optional<Imports> imports_of(const std::string& path);

}  // namespace torchmend::pe
