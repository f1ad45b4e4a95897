// An in-memory machine: files, links, programs that answer from a function, and a clock that
// moves only when someone sleeps or writes.
#pragma once

#include <cerrno>
#include <map>
#include <mutex>

#include "sys/system.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

class FakeSystem final : public System {
 public:
  using Program = std::function<Exit(const Invocation&)>;

  FakeSystem() { make_directories("/", 0); }

  void put(const std::string& file, const std::string& content = "") {
    const Lock lock(mutex_);
    make_directories(path::parent(file), 0);
    ++now;
    nodes_[file] = {content,
                    {false, static_cast<std::int64_t>(content.size()), now, now, 1, ++inodes_}};
  }
  void put_program(const std::string& file, Program program) {
    put(file);
    programs_[file] = std::move(program);
  }
  FileInfo& info(const std::string& file) { return nodes_.at(file).info; }

  std::optional<FileInfo> stat(const std::string& file) override {
    const Lock lock(mutex_);
    if (path::is_under_any(file, cached_as_missing)) return std::nullopt;
    const auto node = nodes_.find(real_path(file));
    return node == nodes_.end() ? std::nullopt : std::optional(node->second.info);
  }
  bool allows(const std::string& file, Access access) override {
    if (access == Access::execute) return programs_.count(real_path(file)) > 0;
    return exists(file) && (access == Access::read || !path::is_under_any(file, read_only));
  }
  std::optional<std::string> read_part(const std::string& file, std::uint64_t offset,
                                       std::size_t limit) override {
    const Lock lock(mutex_);
    if (!is_file(file)) return std::nullopt;
    const auto& content = nodes_.at(real_path(file)).content;
    return content.substr(std::min<std::uint64_t>(offset, content.size()), limit);
  }
  Strings list(const std::string& directory) override {
    const Lock lock(mutex_);
    Strings names;
    if (!exists(directory)) return names;
    for (const auto& [file, node] : nodes_) {
      if (file != "/" && path::parent(file) == real_path(directory)) {
        names.push_back(path::name(file));
      }
    }
    return names;
  }
  std::string real_path(const std::string& file) override {
    const auto link = links_.find(path::normal(file));
    return link == links_.end() ? path::normal(file) : link->second;
  }
  std::optional<Symlink> read_link(const std::string& file) override {
    if (links_.count(file) == 0) return std::nullopt;
    return Symlink{links_.at(file), nodes_.at(file).info.changed};
  }
  std::optional<Volume> volume(const std::string& /*file*/) override {
    return Volume{8 * kGigabyte, true, false, !is_nfs};
  }
  void revalidate(const std::string& directory) override {
    const Lock lock(mutex_);
    const auto is_inside = [&](const auto& file) { return path::parent(file) == directory; };
    cached_as_missing.erase(
        std::remove_if(cached_as_missing.begin(), cached_as_missing.end(), is_inside),
        cached_as_missing.end());
  }

  void make_directories(const std::string& directory, unsigned /*mode*/) override {
    const Lock lock(mutex_);
    if (exists(directory)) return;
    if (path::is_under_any(directory, read_only)) throw FileError(EROFS, directory);
    if (directory != "/") make_directories(path::parent(directory), 0);
    nodes_[directory] = {"", {true, 0, now, now, 1, ++inodes_}};
  }
  bool create(const std::string& file, std::string_view content) override {
    const Lock lock(mutex_);
    if (exists(file)) return false;
    put(file, std::string(content));
    return true;
  }
  bool append(const std::string& file, std::string_view content) override {
    const Lock lock(mutex_);
    if (exists(file)) put(file, *read(file) + std::string(content));
    return exists(file);
  }
  bool rename(const std::string& from, const std::string& to) override {
    const Lock lock(mutex_);
    if (!list(to).empty()) return false;
    for (const auto& [file, node] : std::map(nodes_)) {
      if (path::is_under(file, from)) nodes_[to + file.substr(from.size())] = node;
    }
    remove_tree(from);
    return true;
  }
  bool link(const std::string& from, const std::string& to) override {
    const Lock lock(mutex_);
    return exists(from) && nodes_.emplace(to, nodes_.at(from)).second;
  }
  void copy(const std::string& from, const std::string& to) override {
    if (!link(from, to)) throw FileError(ENOENT, from);
  }
  void symlink(const std::string& target, const std::string& file) override {
    put(file);
    links_[file] = target;
  }
  void make_executable(const std::string& file) override {
    programs_.try_emplace(file, [](const Invocation&) { return Exit{}; });
  }
  void share(const std::string& /*path*/) override {}
  void touch(const std::string& file) override {
    if (exists(file)) info(file).modified = ++now;
  }
  void remove_tree(const std::string& root) override {
    const Lock lock(mutex_);
    for (auto node = nodes_.begin(); node != nodes_.end();) {
      node = path::is_under(node->first, root) ? nodes_.erase(node) : std::next(node);
    }
  }

  Exit run(const Invocation& invocation) override {
    ++runs;
    const auto program = programs_.find(real_path(invocation.argv.front()));
    return program == programs_.end() ? Exit{127} : program->second(invocation);
  }
  void sleep(Nanoseconds duration) override {
    const Lock lock(mutex_);
    now += duration;
    if (on_sleep) on_sleep();
  }
  Nanoseconds wall_clock() override { return now; }
  Nanoseconds steady_clock() override { return now; }
  Self self() override { return {"node", 7, 1000, processors}; }
  std::string mapped_library(const std::string& /*name*/) override { return ""; }
  std::string digest(std::string_view bytes) override {
    return formatted("{0:016x}{0:016x}", std::hash<std::string_view>()(bytes));
  }
  std::string unique_name() override { return formatted("unique{}", ++inodes_); }

  Nanoseconds now = 1000 * kHour;
  int processors = 8;
  int runs = 0;
  Strings read_only;
  bool is_nfs = false;
  Strings cached_as_missing;  // hidden until their folder is revalidated, as on NFS
  std::function<void()> on_sleep;

 private:
  using Lock = std::lock_guard<std::recursive_mutex>;
  struct Node {
    std::string content;
    FileInfo info;
  };

  std::recursive_mutex mutex_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, std::string> links_;
  std::map<std::string, Program> programs_;
  std::uint64_t inodes_ = 0;
};

}  // namespace torchmend
