#include "cache/content.hpp"

#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr int kDeepestTree = 16;

// "" for a path outside every conda environment.
std::string conda_prefix_of(System& system, std::string place) {
  for (; path::is_absolute(place) && place != "/"; place = path::parent(place)) {
    if (system.is_directory(path::join(place, "conda-meta"))) return place;
  }
  return "";
}

// conda writes an environment's folder into some of the text files that it installs, such as gcc's
// specs and one of torch's headers. That says only where they lie.
std::string digest_without_prefix(System& system, const std::string& text,
                                  const std::string& prefix) {
  const bool is_plain = prefix.empty() || text.find('\0') != std::string::npos;
  return is_plain ? system.digest(text) : system.digest(replace_all(text, prefix, "\x01"));
}

using Describe = std::function<std::string(const std::string& file, const FileInfo& info)>;

void describe_tree(System& system, const std::string& folder, int depth, const Describe& describe,
                   std::string_view ending, std::string& text) {
  for (const auto& name : system.list(folder)) {
    // Torch's use_pch option writes and deletes its precompiled header here.
    if (starts_with(name, "extension.h.")) continue;
    const auto file = path::join(folder, name);
    const auto info = system.stat(file).value_or(FileInfo{});
    if (info.is_directory) {
      text += name + "/";
      if (depth > 0) describe_tree(system, file, depth - 1, describe, ending, text);
    } else {
      text += formatted("{} {}/", name, describe(file, info));
    }
  }
  text += ending;
}

// `read` gives "" for what is no longer in the state that `subject` names.
std::string remembered(Machine& machine, const std::string& subject, bool is_costly,
                       const std::function<std::string()>& read) {
  return machine.once<std::string>("content of " + subject, [&] {
    const auto key = machine.store.key({"content of", subject});
    if (auto known = is_costly ? machine.store.recall_answer(key) : std::nullopt) return *known;
    const auto content = read();
    if (is_costly && !content.empty()) machine.store.remember_answer(key, content);
    return content.empty() ? subject : content;
  });
}

std::string content_of_tree(Machine& machine, const std::string& folder, const std::string& dates) {
  return remembered(machine, folder + " " + dates, true, [&] {
    auto& system = machine.system;
    const auto prefix = conda_prefix_of(system, folder);
    const auto by_content = [&](const std::string& file, const FileInfo& /*info*/) {
      return digest_without_prefix(system, system.read(file).value_or(""), prefix);
    };
    std::string text;
    describe_tree(system, folder, kDeepestTree, by_content, "/", text);
    return dates_of_tree(system, folder) == dates ? system.digest(text) : "";
  });
}

}  // namespace

std::string dates_of_tree(System& system, const std::string& folder) {
  const auto by_date = [](const std::string& /*file*/, const FileInfo& info) {
    return formatted("{} {}", info.size, info.modified);
  };
  std::string text;
  describe_tree(system, folder, kDeepestTree, by_date, "", text);
  return system.digest(text);
}

std::string content_of_identity(Machine& machine, const std::string& identity) {
  auto& system = machine.system;
  const auto size_at = identity.rfind(' ', identity.rfind(' ') - 1);
  if (!path::is_absolute(identity) || size_at == std::string::npos) return identity;
  const auto file = identity.substr(0, size_at);
  const bool is_large = leading_number(identity.substr(size_at + 1)) > kMegabyte;
  return remembered(machine, identity, is_large, [&] {
    const auto content = system.read(file);
    if (!content || system.identity(file) != identity) return std::string();
    return digest_without_prefix(system, *content, conda_prefix_of(system, path::parent(file)));
  });
}

std::string content_of(Machine& machine, const Input& input, const std::string& directory) {
  const auto where = path::join(directory, input.path);
  switch (input.kind) {
    case Input::Kind::installed:
    case Input::Kind::program:
      return content_of_identity(machine, input.state);
    case Input::Kind::dated:
      return content_of_identity(machine, machine.system.real_path(where) + " " + input.state);
    case Input::Kind::tree:
      return content_of_tree(machine, where, input.state);
    default:
      return "";
  }
}

}  // namespace torchmend
