// The part of PosixSystem that reads and changes files.

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "sys/descriptor.hpp"
#include "sys/posix_system.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr std::size_t kBlock = 1 << 16;
// The kernel's numbers for ext2 to ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
constexpr std::uint32_t kLocalFileSystems[] = {0xEF53,     0x58465342, 0x9123683E, 0x2FC12FC1,
                                               0xF2F52010, 0x01021994, 0x794C7630};

Nanoseconds nanoseconds(const timespec& time) {
  return time.tv_sec * kSecond + time.tv_nsec;
}

void write_all(const Descriptor& file, std::string_view content, const std::string& path) {
  while (!content.empty()) {
    const auto written = ::write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) throw FileError(errno, path);
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
}

// False if opening failed with `expected_error`.
bool open_and_write(const std::string& path, int flags, std::string_view content,
                    int expected_error) {
  Descriptor file(::open(path.c_str(), flags | O_WRONLY | O_CLOEXEC, 0666));
  if (!file.is_open() && errno == expected_error) return false;
  if (!file.is_open()) throw FileError(errno, path);
  write_all(file, content, path);
  if (!file.close()) throw FileError(errno, path);
  return true;
}

}  // namespace

std::optional<FileInfo> PosixSystem::stat(const std::string& path) {
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0) return std::nullopt;
  const bool foreign = info.st_uid != 0 && info.st_uid != ::geteuid();
  // Many distributions give each user a group of their own, and a umask that lets it write.
  const bool is_own_group =
      info.st_gid != 0 && info.st_gid == info.st_uid && info.st_gid == ::getegid();
  return FileInfo{S_ISDIR(info.st_mode),
                  info.st_size,
                  nanoseconds(info.st_mtim),
                  nanoseconds(info.st_ctim),
                  info.st_dev,
                  info.st_ino,
                  foreign || (info.st_mode & (is_own_group ? S_IWOTH : S_IWGRP | S_IWOTH)) != 0,
                  foreign || (info.st_mode & (is_own_group ? S_IXOTH : S_IXGRP | S_IXOTH)) != 0};
}

bool PosixSystem::allows(const std::string& path, Access access) {
  const int mode = access == Access::execute ? X_OK : access == Access::read ? R_OK : W_OK;
  return ::access(path.c_str(), mode) == 0;
}

std::optional<std::string> PosixSystem::read_part(const std::string& path, std::uint64_t offset,
                                                  std::size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat info{};
  if (!file.is_open() || ::fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode)) {
    return std::nullopt;
  }
  if (offset > 0 && ::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) < 0) {
    return std::nullopt;
  }
  // Files in /proc claim to be empty, so the size is only a hint.
  std::string content(std::min(limit, static_cast<std::size_t>(info.st_size) + 1), '\0');
  std::size_t filled = 0;
  while (filled < limit) {
    if (filled == content.size()) content.resize(std::min(limit, filled + kBlock));
    const auto count = ::read(file.get(), content.data() + filled, content.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  content.resize(filled);
  return content;
}

Strings PosixSystem::list(const std::string& directory) {
  Strings names;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(directory.c_str()), ::closedir);
  if (!stream) return names;
  while (const auto* entry = ::readdir(stream.get())) {
    if (!is_one_of(entry->d_name, {".", ".."})) names.emplace_back(entry->d_name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string PosixSystem::real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return ::realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

std::optional<Symlink> PosixSystem::read_link(const std::string& path) {
  struct stat info{};
  if (::lstat(path.c_str(), &info) != 0 || !S_ISLNK(info.st_mode)) return std::nullopt;
  std::array<char, PATH_MAX> target{};
  if (::readlink(path.c_str(), target.data(), target.size() - 1) < 0) return std::nullopt;
  return Symlink{target.data(), nanoseconds(info.st_ctim)};
}

// Opening a folder makes the NFS client ask the server whether it has changed.
void PosixSystem::revalidate(const std::string& directory) {
  const Descriptor opened(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto parent = path::parent(directory);
  if (!opened.is_open() && parent != directory) revalidate(parent);
}

std::optional<Volume> PosixSystem::volume(const std::string& path) {
  struct statfs info{};
  if (::statfs(path.c_str(), &info) != 0) return std::nullopt;
  // Some network and FUSE file systems report no size at all.
  const auto free_bytes = info.f_blocks == 0
                              ? std::numeric_limits<std::int64_t>::max()
                              : static_cast<std::int64_t>(info.f_bavail * info.f_frsize);
  return Volume{free_bytes, (info.f_flags & ST_NOEXEC) == 0, (info.f_flags & ST_RDONLY) != 0,
                has(kLocalFileSystems, static_cast<std::uint32_t>(info.f_type))};
}

void PosixSystem::make_directories(const std::string& path, unsigned mode) {
  if (is_directory(path)) return;
  if (const auto parent = path::parent(path); parent != path) make_directories(parent, mode);
  if (::mkdir(path.c_str(), mode) == 0) return;
  const int error = errno;
  if (!is_directory(path)) throw FileError(error, path);
}

bool PosixSystem::create(const std::string& path, std::string_view content) {
  return open_and_write(path, O_CREAT | O_EXCL, content, EEXIST);
}

bool PosixSystem::append(const std::string& path, std::string_view content) {
  return open_and_write(path, O_APPEND, content, ENOENT);
}

bool PosixSystem::rename(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) == 0) return true;
  if (errno == ENOTEMPTY || errno == EEXIST) return false;
  throw FileError(errno, to);
}

bool PosixSystem::link(const std::string& from, const std::string& to) {
  return ::link(from.c_str(), to.c_str()) == 0;
}

void PosixSystem::copy(const std::string& from, const std::string& to) {
  const Descriptor source(::open(from.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info{};
  if (!source.is_open() || ::fstat(source.get(), &info) != 0) throw FileError(errno, from);
  Descriptor target(::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, info.st_mode));
  if (!target.is_open()) throw FileError(errno, to);
  std::string block(16 * kBlock, '\0');
  while (const auto count = ::read(source.get(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) throw FileError(errno, from);
    if (count > 0) write_all(target, {block.data(), static_cast<std::size_t>(count)}, to);
  }
  const std::array<timespec, 2> times{info.st_atim, info.st_mtim};
  ::futimens(target.get(), times.data());
  if (!target.close()) throw FileError(errno, to);
}

void PosixSystem::symlink(const std::string& target, const std::string& path) {
  if (::symlink(target.c_str(), path.c_str()) != 0 && errno != EEXIST) throw FileError(errno, path);
}

void PosixSystem::make_executable(const std::string& path) {
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0 ||
      ::chmod(path.c_str(), info.st_mode | (info.st_mode & 0444U) >> 2U) != 0) {
    throw FileError(errno, path);
  }
}

void PosixSystem::share(const std::string& path) {
  struct stat own{};
  struct stat folder{};
  if (::stat(path.c_str(), &own) != 0 || ::stat(path::parent(path).c_str(), &folder) != 0) return;
  const bool has_group = ::chown(path.c_str(), static_cast<uid_t>(-1), folder.st_gid) == 0;
  const bool can_run = (own.st_mode & S_IXUSR) != 0;
  const mode_t kinds = S_ISDIR(own.st_mode) ? S_ISGID | 0077U : can_run ? 0077U : 0066U;
  ::chmod(path.c_str(), own.st_mode | (folder.st_mode & kinds & (has_group ? ~0U : S_IRWXO)));
}

void PosixSystem::touch(const std::string& path) {
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

void PosixSystem::remove_tree(const std::string& path) {
  const auto remove_one = [](const char* entry, const struct stat*, int, FTW*) {
    std::remove(entry);
    return 0;
  };
  ::nftw(path.c_str(), remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

int open_memory_file() {
  // Called by number, since glibc before 2.27 has no wrapper. 1 is MFD_CLOEXEC.
  const auto number = ::syscall(SYS_memfd_create, "torchmend", 1U);
  if (number < 0) throw FileError(errno, "memfd");
  return above_standard_streams(static_cast<int>(number));
}

}  // namespace torchmend
