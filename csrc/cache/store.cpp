#include "cache/store.hpp"

#include <cerrno>

#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Less than this cannot hold even a small build.
constexpr std::int64_t kLeastFreeSpace = 16 * kMegabyte;

std::string format_folder(const std::string& candidate) {
  return path::join(candidate, formatted("format-{}", kCacheFormat));
}

Strings candidate_roots(System& system, const Context& context, const Settings& settings) {
  Strings roots;
  const auto home = context.variable("HOME");
  if (auto chosen = settings.cache_directory; !chosen.empty()) {
    if (starts_with(chosen, "~/")) chosen.replace(0, 1, home);
    roots.push_back(path::join(context.working_directory, chosen));
  }
  if (const auto base = context.variable("XDG_CACHE_HOME"); path::is_absolute(base)) {
    add_once(roots, path::join(base, "torchmend"));
  } else if (path::is_absolute(home)) {
    add_once(roots, path::join(home, ".cache/torchmend"));
  }
  for (const auto& base : Strings{context.variable("TMPDIR"), "/tmp", "/var/tmp"}) {
    if (!path::is_absolute(base)) continue;
    add_once(roots, path::join(base, formatted("torchmend-{}", system.self().user)));
  }
  return roots;
}

}  // namespace

Store::Store(System& operating_system, const Context& context, const Settings& user_settings)
    : system(operating_system),
      settings(user_settings),
      candidates_(candidate_roots(operating_system, context, user_settings)) {
  for (const auto& candidate : candidates_) {
    if (!is_trusted(candidate)) continue;
    trusted_.push_back(format_folder(candidate));
    // Later roots are only ever written when this one cannot be.
    if (!system.exists(candidate) || system.allows(candidate, Access::write)) break;
  }
  if (!is_trusted(configured())) {
    relocations_.push_back(
        {Code::permission_denied, Grade::safe,
         formatted("another user owns, or can write to, the cache {}", configured()),
         "used a private cache instead",
         "set TORCHMEND_CACHE_SHARED=1 to trust them, or use a folder that only you can write",
         Outcome::applied});
  }
}

bool Store::is_trusted(const std::string& candidate) {
  if (settings.trust_shared_cache && candidate == configured()) return true;
  const auto is_open = [&](const std::string& folder) {
    const auto info = system.stat(folder);
    return info && info->is_directory && info->others_can_write;
  };
  return !is_open(candidate) && !is_open(format_folder(candidate));
}

const std::string& Store::writable_root() {
  if (!writable_.empty()) return writable_;
  std::optional<FileError> first_error;
  for (const auto& candidate : candidates_) {
    if (!is_trusted(candidate)) continue;
    const auto root = format_folder(candidate);
    try {
      // nvcc hands its output path to a shell, inside double quotes.
      if (contains_any(root, {"$", "\"", "`", "\\", "|", ":"})) throw FileError(EINVAL, candidate);
      const bool is_shared = settings.trust_shared_cache && candidate == configured();
      // A folder that was asked for may be filled ahead for other users, as in a Docker image.
      const bool may_be_read =
          !settings.cache_directory.empty() && candidate == configured() &&
          contains(system.read("/proc/self/status").value_or(""), "Umask:\t0022");
      system.make_directories(path::parent(candidate), 0755);
      system.make_directories(root, is_shared ? 0777 : may_be_read ? 0755 : 0700);
      if (!system.allows(root, Access::write) || !is_trusted(candidate)) {
        throw FileError(EACCES, candidate);
      }
      const auto volume = system.volume(root);
      if (volume && volume->free_bytes < kLeastFreeSpace) throw FileError(ENOSPC, candidate);
    } catch (const FileError& error) {
      if (!first_error) first_error = error;
      continue;
    }
    if (first_error) {
      relocations_.push_back(
          {first_error->is_out_of_space() ? Code::disk_full : Code::permission_denied, Grade::safe,
           formatted("torchmend's cache cannot be written ({})", first_error->what()),
           formatted("used {} for new files", candidate),
           "set TORCHMEND_CACHE_DIR to a writable folder", Outcome::applied});
    }
    add_once(trusted_, root);
    return writable_ = root;
  }
  throw first_error ? FileError(*first_error) : FileError(EACCES, configured());
}

std::string Store::folder(const std::string& relative) {
  auto result = path::join(writable_root(), relative);
  system.make_directories(result, 0777);  // the root's mode and the umask decide who gets in
  return result;
}

std::optional<Records> Store::recall(const std::string& shelf, const std::string& key) {
  for (const auto& root : trusted_) {
    const auto file = path::join(path::join(root, shelf), key);
    if (auto records = decode_records(system.read(file).value_or(""))) {
      system.touch(file);  // eviction goes by last use
      return records;
    }
  }
  return std::nullopt;
}

void Store::remember(const std::string& shelf, const std::string& key, const Records& records) {
  try {
    const auto text = encode_records(records);
    system.write(path::join(folder(shelf), key), text);
    bytes_added += static_cast<std::int64_t>(text.size());
  } catch (const FileError&) {
    return;
  }
}

std::string Store::view(const std::map<std::string, std::string>& links) {
  Strings parts;
  for (const auto& [name, target] : links) append(parts, {name, target});
  auto result = folder("views/" + key(parts));
  for (const auto& [name, target] : links) system.symlink(target, path::join(result, name));
  system.touch(result);
  return result;
}

Scratch::Scratch(Store& store)
    : system_(store.system), path_(store.folder("work/" + store.system.unique_name())) {}

std::string Scratch::operator/(std::string_view name) const {
  return path::join(path_, name);
}

}  // namespace torchmend
