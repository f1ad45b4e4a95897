#include "cache/extensions.hpp"

#include <map>

#include "cache/keys.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

struct OwnerRow {
  static constexpr const char* kTag = "owner";
  EntryOwner owner;
  std::string torch_version;
  auto fields() { return std::tie(owner.name, owner.script, torch_version); }
};

Rows rows_in(System& system, const std::string& file) {
  return decode_rows(system.read(file).value_or("")).value_or(Rows{});
}

// Earlier releases noted no owners. But the history has the facts of each name's last build, and
// those give the key of its library.
std::map<std::string, OwnerRow> owners_by_key(Machine& machine,
                                              const std::vector<CachedItem>& items) {
  std::map<std::string, OwnerRow> owners;
  for (const auto& item : items) {
    if (item.section != "history") continue;
    Rows facts;
    OwnerRow row;
    for (const auto& each : find_rows<FactRow>(rows_in(machine.system, item.path))) {
      facts.push_back(to_row(each));
      if (each.label == "the name") row.owner.name = path::stem(each.value);
      if (each.label == "torch") row.torch_version = before(each.value, "\n");
    }
    owners[key_of(machine, facts)] = row;
  }
  return owners;
}

}  // namespace

Entry with_owner(Machine& machine, Entry staged, const EntryOwner& owner) {
  try {
    machine.system.create(path::join(staged.folder, "owner"),
                          encode_rows({to_row(OwnerRow{owner, machine.context.torch.version})}));
  } catch (const FileError&) {
    return staged;  // it serves as well without the note
  }
  return staged;
}

std::vector<CachedExtension> extensions_in(Machine& machine, std::vector<CachedItem> items) {
  std::sort(items.begin(), items.end(),
            [](const CachedItem& a, const CachedItem& b) { return a.used > b.used; });
  auto earlier = owners_by_key(machine, items);
  std::vector<CachedExtension> extensions;
  std::map<std::string, std::size_t> places;
  for (const auto& item : items) {
    if (!is_one_of(item.section, {"libraries", "objects"})) continue;
    const auto row = find_row<OwnerRow>(rows_in(machine.system, path::join(item.path, "owner")))
                         .value_or(earlier[path::name(path::parent(item.path))]);
    if (row.owner.name.empty()) continue;
    const auto [place, is_new] = places.emplace(row.owner.name, extensions.size());
    if (is_new) extensions.push_back({row.owner, item.used});
    auto& extension = extensions[place->second];
    extension.bytes += item.bytes;
    ++(item.section == "libraries" ? extension.libraries : extension.objects);
    if (!row.torch_version.empty()) add_once(extension.torch_versions, row.torch_version);
  }
  return extensions;
}

}  // namespace torchmend
