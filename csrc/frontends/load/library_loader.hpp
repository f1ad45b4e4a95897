// Gets a finished library into torch's build folder, and judges Python's attempt to open it.
//
// Other ranks may delete that folder between the two steps. A library whose initialisers have run
// is never opened or built again, since a second copy would abort the process.
#pragma once

#include <optional>
#include <string>

#include "engine/attempt.hpp"
#include "model/report.hpp"
#include "model/request.hpp"
#include "storage/entries.hpp"

namespace torchmend {

// Asks Python to open `hashed_file`, after `preload`, as if it were `file`.
struct OpenLibrary {
  std::string hashed_file;
  std::string file;
  Strings preload;
};

constexpr const char* kVanished = "the library vanished or was damaged before it could be loaded";

class LibraryLoader {
 public:
  LibraryLoader(const Request& request, Machine& machine, const Plan& plan)
      : request_(request), machine_(machine), plan_(plan) {}

  // Puts the library in place. False if it has vanished or is damaged.
  bool prepare(const Entry& entry);
  // The same for the first entry under `key` that suits this machine and has not failed to load.
  bool prepare_cached(const std::string& key);
  // Set from a successful prepare() until finish_opening().
  const std::optional<OpenLibrary>& pending() const { return pending_; }
  // Takes the outcome of opening the library; `error` is the text of Python's exception. If the
  // folder was deleted meanwhile, the library is put back and is pending again.
  std::optional<Failure> finish_opening(const std::optional<std::string>& error);

  // The entry that was prepared last.
  const Entry& entry() const { return entry_; }
  // The hashed file, if the library is in the process now, even after a failure.
  const std::string& mapped() const { return mapped_; }
  // Set if the library had to be put somewhere else than torch would have.
  const Repairs& relocations() const { return relocations_; }

 private:
  bool suits(const Entry& entry);
  bool links_wrong_cuda(const Entry& entry);

  const Request& request_;
  Machine& machine_;
  const Plan& plan_;
  Entry entry_;
  std::optional<OpenLibrary> pending_;
  std::string mapped_;
  Strings unloadable_;
  Repairs relocations_;
  int lost_folders_ = 0;
};

// The rows, besides the manifest, that another process needs in order to reuse the result of
// `plan`.
Rows rows_about(Machine& machine, const Plan& plan, const Report& report);

}  // namespace torchmend
