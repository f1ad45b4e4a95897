// The real System, for Linux; system.hpp documents its methods. The core runs both inside Python
// and in the launcher, and each of those supplies its own hash function and check for interrupts.
// posix_files.cpp and posix_processes.cpp hold the code.
#pragma once

#include <utility>

#include "sys/system.hpp"

namespace torchmend {

// What the embedding program lends to the core.
struct Embedder {
  std::function<std::string(std::string_view)> digest;
  std::function<void()> throw_if_interrupted;
};

class PosixSystem : public System {
 public:
  explicit PosixSystem(Embedder embedder) : embedder_(std::move(embedder)) {}

  std::optional<FileInfo> stat(const std::string& path) override;
  bool allows(const std::string& path, Access access) override;
  std::optional<std::string> read_part(const std::string& path, std::uint64_t offset,
                                       std::size_t limit) override;
  Strings list(const std::string& directory) override;
  std::string real_path(const std::string& path) override;
  std::optional<Symlink> read_link(const std::string& path) override;
  std::optional<Volume> volume(const std::string& path) override;
  void revalidate(const std::string& directory) override;

  void make_directories(const std::string& path, unsigned mode) override;
  bool create(const std::string& path, std::string_view content) override;
  bool append(const std::string& path, std::string_view content) override;
  bool rename(const std::string& from, const std::string& to) override;
  bool link(const std::string& from, const std::string& to) override;
  void copy(const std::string& from, const std::string& to) override;
  void symlink(const std::string& target, const std::string& path) override;
  void make_executable(const std::string& path) override;
  void share(const std::string& path) override;
  void touch(const std::string& path) override;
  void remove_tree(const std::string& path) override;

  Exit run(const Invocation& invocation) override;
  void sleep(Nanoseconds duration) override;
  Nanoseconds wall_clock() override;
  Nanoseconds steady_clock() override;
  Self self() override;
  std::string mapped_library(const std::string& name) override;
  std::string digest(std::string_view bytes) override { return embedder_.digest(bytes); }
  std::string unique_name() override;

 private:
  Embedder embedder_;
};

// An unnamed file in memory, which /proc/self/fd/<number> reopens. The caller closes it.
int open_memory_file();

}  // namespace torchmend
