// Chooses the cache's folder, and reads and writes its small files.
//
// Everything lies under <root>/format-1, so a release with another format neither reads nor removes
// it. A root that cannot be written is still read; new files then go to a private one. The cache
// holds code that will be loaded, so files that another user could have changed are not used unless
// TORCHMEND_CACHE_SHARED says to trust them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/context.hpp"
#include "sys/system.hpp"
#include "util/rows.hpp"

namespace torchmend {

constexpr int kCacheFormat = 1;

class Store {
 public:
  Store(System& system, const Context& context, const Settings& settings);

  // The folder that the user's settings name, whether or not it is used.
  const std::string& configured() const { return candidates_.front(); }
  // The format folders to read, in order.
  const Strings& roots() const { return trusted_; }
  // Creates the folder. Throws FileError if no root can be written.
  std::string folder(const std::string& relative);
  // In a shared cache, lets in whoever may use the folder that holds the path.
  void share(const std::string& path);
  // Why another root than the configured one is in use, if so.
  const Repairs& relocations() const { return relocations_; }

  // False if another user could have changed this path, a folder above it in the cache, or a file
  // directly inside it.
  bool trusts(const std::string& path);

  std::optional<Rows> recall(const std::string& section, const std::string& key);
  // Best effort: rows that cannot be saved only cost time later.
  void remember(const std::string& section, const std::string& key, const Rows& rows);

  // The same for the output of a probe.
  std::optional<std::string> recall_answer(const std::string& key);
  void remember_answer(const std::string& key, const std::string& output);

  // A folder that holds just these symlinks, by name. The same links give the same folder.
  std::string view(const std::map<std::string, std::string>& links);

  // True for a file that we wrote into such a folder, and not for one that a link there leads to.
  bool holds_view(const std::string& path);

  // A folder that holds just these texts, by name. The same texts give the same folder.
  std::string sources(const std::map<std::string, std::string>& texts);
  bool holds_source(const std::string& file) const;

  std::string key(const Strings& parts) { return system.digest(encode_rows({parts})); }

  System& system;
  const Settings settings;
  std::int64_t bytes_added = 0;  // since the last keep_under_cap()

 private:
  const std::string& writable_root();
  void make_folders(const std::string& path);
  bool is_trusted(const std::string& candidate);
  bool is_shared(const std::string& path) const;
  bool is_private(const std::string& root);
  std::optional<FileError> obstacle_to_writing(const std::string& candidate);

  Strings candidates_;
  Strings trusted_;
  std::string writable_;
  Repairs relocations_;
};

// A private folder in the cache, removed with this object.
class Scratch {
 public:
  explicit Scratch(Store& store);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { system_.remove_tree(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const;

 private:
  System& system_;
  std::string path_;
};

}  // namespace torchmend
