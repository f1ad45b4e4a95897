// The core's only interface to the operating system: files, processes and clocks. Unit tests
// replace it with an in-memory implementation. Build folders and caches are often shared over NFS,
// so the methods say what they guarantee when processes or hosts race.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "util/environment.hpp"
#include "util/text.hpp"

namespace torchmend {

using Nanoseconds = std::int64_t;
constexpr Nanoseconds kMillisecond = 1'000'000;
constexpr Nanoseconds kSecond = 1000 * kMillisecond;
constexpr Nanoseconds kHour = 3600 * kSecond;
constexpr std::int64_t kMegabyte = std::int64_t{1} << 20;
constexpr std::int64_t kGigabyte = std::int64_t{1} << 30;

// Starts the name of every file that is meant to exist for a moment only.
constexpr std::string_view kTemporaryPrefix = ".torchmend-";

struct FileInfo {
  bool is_directory = false;
  std::int64_t size = 0;
  Nanoseconds modified = 0;
  Nanoseconds changed = 0;  // ctime: no program can set it back
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  bool others_can_write = false;  // by its mode, or because another user than root owns it
  bool others_can_enter = false;  // a folder whose mode lets them reach what is inside
};

// Changes whenever the file is written or replaced.
std::string signature_of(const FileInfo& info);

struct Symlink {
  std::string target;
  Nanoseconds changed = 0;
};

struct Volume {
  std::int64_t free_bytes = 0;
  bool allows_execution = true;
  bool is_read_only = false;
  bool is_local = true;  // false if other hosts may have its files open, as on NFS
};

struct Invocation {
  Strings argv;  // the first is a path; PATH is not searched
  Environment environment;
  std::string directory;
  Nanoseconds timeout = 0;  // 0: none, and the child stays in our process group to hear Ctrl-C
  std::function<void(std::string_view)> on_output;  // also called with "" while the child is quiet
};

struct Exit {
  int status = 0;      // 128 + the signal if it was killed, 127 if it could not start
  std::string output;  // stdout and stderr, merged
};

struct Self {
  std::string host;
  int pid = 0;
  unsigned user = 0;
  int processors = 1;  // those that this process may run on
};

class FileError : public std::runtime_error {
 public:
  FileError(int error_number, const std::string& file);
  bool is_out_of_space() const;

  int number;
  std::string path;
};

enum class Access { execute, read, write };

// Queries follow symlinks and answer "nothing" on any error. Changes throw FileError.
// Every method may be called from several threads.
class System {
 public:
  static constexpr std::size_t kWhole = std::numeric_limits<std::size_t>::max();

  virtual ~System() = default;

  virtual std::optional<FileInfo> stat(const std::string& path) = 0;
  virtual bool allows(const std::string& path, Access access) = 0;
  virtual std::optional<std::string> read_part(const std::string& path, std::uint64_t offset,
                                               std::size_t limit) = 0;
  virtual Strings list(const std::string& directory) = 0;  // sorted names
  // The path itself if it cannot be resolved.
  virtual std::string real_path(const std::string& path) = 0;
  // Nothing if `path` itself is no symlink.
  virtual std::optional<Symlink> read_link(const std::string& path) = 0;
  virtual std::optional<Volume> volume(const std::string& path) = 0;
  // NFS remembers that a name was missing. After this call it knows what other hosts have added.
  virtual void revalidate(const std::string& directory) = 0;

  virtual void make_directories(const std::string& path, unsigned mode) = 0;
  // False if the file exists. Of several racing callers, on any host, exactly one wins.
  virtual bool create(const std::string& path, std::string_view content) = 0;
  // False if the file does not exist.
  virtual bool append(const std::string& path, std::string_view content) = 0;
  // False if `to` is a directory with files in it.
  virtual bool rename(const std::string& from, const std::string& to) = 0;
  // A hard link. False if `to` exists, or the file system makes none.
  virtual bool link(const std::string& from, const std::string& to) = 0;
  // The copy has the same modification time. `to` must not exist.
  virtual void copy(const std::string& from, const std::string& to) = 0;
  virtual void symlink(const std::string& target, const std::string& path) = 0;
  // Grants execute permission to everyone who has read permission.
  virtual void make_executable(const std::string& path) = 0;
  // Gives the path its folder's group, and gives the group and others the access that they have
  // to that folder, whatever the umask. It never throws, as another user may own the path.
  virtual void share(const std::string& path) = 0;
  // These two never throw, and remove_tree follows no symlink.
  virtual void touch(const std::string& path) = 0;
  virtual void remove_tree(const std::string& path) = 0;

  // These two throw if the user interrupts; the child has ended by then.
  virtual Exit run(const Invocation& invocation) = 0;
  virtual void sleep(Nanoseconds duration) = 0;

  virtual Nanoseconds wall_clock() = 0;
  virtual Nanoseconds steady_clock() = 0;
  virtual Self self() = 0;
  // The file that this process has mapped under a soname or path; "" if it has none.
  virtual std::string mapped_library(const std::string& name) = 0;
  // 32 hexadecimal digits of a cryptographic hash.
  virtual std::string digest(std::string_view bytes) = 0;
  // A name that no other call, process or host produces.
  virtual std::string unique_name() = 0;

  std::optional<std::string> read(const std::string& path) { return read_part(path, 0, kWhole); }
  bool exists(const std::string& path) { return stat(path).has_value(); }
  bool is_directory(const std::string& path);
  bool is_file(const std::string& path);
  bool is_program(const std::string& path);
  void link_or_copy(const std::string& from, const std::string& to) {
    if (!link(from, to)) copy(from, to);
  }
  // Readers see the old content or the new, never a part.
  void write(const std::string& path, std::string_view content);
  std::string temporary_path(const std::string& directory);
  // True only for a name that temporary_path() gave: it ends in a checksum of the rest.
  bool is_temporary_path(const std::string& path);
  // The paths in `directory` whose names start with `prefix`.
  Strings children(const std::string& directory, std::string_view prefix = "");
  // Real path, size and modification time: equal on every node that has the same installation.
  std::string identity(const std::string& path);
  // As signature_of(); "" if the file does not exist.
  std::string signature(const std::string& path);
};

}  // namespace torchmend
