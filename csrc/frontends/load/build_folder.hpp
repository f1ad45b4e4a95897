// Torch's build folder, which other processes share, refill and delete at will.
//
// <name>.so there may be replaced at any moment by a process with other flags. So a library is
// opened through a "pin": a hard link in the same folder whose name holds the digest of its
// content. $ORIGIN is the same, and opening <name>.so later finds the same inode mapped already.
#pragma once

#include <optional>
#include <string>

#include "model/request.hpp"
#include "storage/entries.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

constexpr int kMostLostFolders = 64;  // every rank of a job may delete it once

struct Installed {
  std::string file;    // where torch would have put it
  std::string hashed;  // what to open
  std::optional<Repair> repair;
};

// Nothing if the entry has turned out damaged or has been evicted.
std::optional<Installed> install(Machine& machine, const Request& request,
                                 const std::string& file_name, const Entry& entry);

// Writes a load_inline source as `name`, and gives a pinned copy to compile in its place.
std::string write_inline_source(System& system, const std::string& directory,
                                const std::string& name, const std::string& text);

struct UsableFolder {
  std::string path;
  std::optional<Repair> repair;
};

// Creates a missing folder, and stands in for a default one that cannot be written. Throws
// FileError where it may not or cannot.
UsableFolder usable_build_folder(Machine& machine, const std::string& wanted, bool is_default);

}  // namespace torchmend
