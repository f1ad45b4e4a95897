#include "cache/content.hpp"

#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr int kDeepestTree = 16;

void describe_tree(System& system, const std::string& folder, int depth, bool by_content,
                   std::string& text) {
  for (const auto& name : system.list(folder)) {
    // Torch's use_pch option writes and deletes its precompiled header here.
    if (starts_with(name, "extension.h.")) continue;
    const auto file = path::join(folder, name);
    const auto info = system.stat(file).value_or(FileInfo{});
    if (info.is_directory) {
      text += name + "/";
      if (depth > 0) describe_tree(system, file, depth - 1, by_content, text);
    } else if (by_content) {
      text += formatted("{} {}/", name, system.digest(system.read(file).value_or("")));
    } else {
      text += formatted("{} {} {}/", name, info.size, info.modified);
    }
  }
  if (by_content) text += '/';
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
    std::string text;
    describe_tree(machine.system, folder, kDeepestTree, true, text);
    return dates_of_tree(machine.system, folder) == dates ? machine.system.digest(text) : "";
  });
}

}  // namespace

std::string dates_of_tree(System& system, const std::string& folder) {
  std::string text;
  describe_tree(system, folder, kDeepestTree, false, text);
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
    return content && system.identity(file) == identity ? system.digest(*content) : "";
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
