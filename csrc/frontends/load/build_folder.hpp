// Puts libraries and inline sources into torch's build folder, which other processes share, refill
// and delete at will.
//
// A process with other flags may replace <name>.so there at any moment. So a library is opened
// through a "hashed file": a hard link in the same folder whose name holds the digest of its
// content. $ORIGIN stays the same, and opening <name>.so later finds that inode already mapped.
#pragma once

#include <optional>
#include <string>

#include "model/request.hpp"
#include "storage/entries.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct Installed {
  std::string file;    // where torch would have put it
  std::string hashed;  // what to open
  std::optional<Repair> repair;
};

// Puts the entry's library into the build folder. Nothing if the entry is damaged or evicted.
std::optional<Installed> install(Machine& machine, const Request& request,
                                 const std::string& file_name, const Entry& entry);

// Writes a load_inline source as `name`. Returns a copy to compile in its place, which is named by
// its content so that another process cannot overwrite it with other code.
std::string write_inline_source(System& system, const std::string& directory,
                                const std::string& name, const std::string& text);

// `text`, with each hashed file called by the name that it stands for.
std::string without_hashed_names(std::string_view text);

struct UsableFolder {
  std::string path;
  std::optional<Repair> repair;
};

// Creates `wanted` if it is missing. If it is torch's default folder and cannot be written, a
// folder in the cache replaces it. Throws FileError if that fails, or the settings forbid it.
UsableFolder usable_build_folder(Machine& machine, const std::string& wanted, bool is_default);

}  // namespace torchmend
