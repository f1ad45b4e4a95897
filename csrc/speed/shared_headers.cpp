#include "speed/shared_headers.hpp"

#include "cache/change_watch.hpp"
#include "cache/inputs.hpp"
#include "cache/keys.hpp"
#include "cache/lookup.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// The version of an entry's layout, which is part of its key. Entries with another layout are never
// found, and are evicted in time.
constexpr const char* kLayout = "2";

PrefixRow prefix_row(const Prefix& noticed) {
  PrefixRow row;
  for (const auto& item : noticed) row.items.push_back(item.text);
  return row;
}

// Describes a further file of the entry by size and time. Hashing a precompiled header of hundreds
// of megabytes would cost much of the time that it saves.
struct PartRow {
  static constexpr const char* kTag = "part";
  std::string name;
  std::int64_t size = 0;
  Nanoseconds modified = 0;
  auto fields() { return std::tie(name, size, modified); }
};

PartRow part_row(System& system, const std::string& folder, const std::string& name) {
  const auto info = system.stat(path::join(folder, name)).value_or(FileInfo{});
  return {name, info.size, info.modified};
}

}  // namespace

SharedHeaders::SharedHeaders(const Compilation& compilation, Prefix prefix)
    : compilation_(compilation), prefix_(std::move(prefix)) {
  const Step generic{StepKind::cxx, literals(command_with(compilation, {}))};
  auto facts = step_facts(compilation.machine, compilation.plan, generic);
  facts.push_back({kLayout});
  for (const auto& item : prefix_) {
    if (item.kind == PrefixItem::Kind::include) facts.push_back({item.text});
  }
  for (const auto& folder : values_of(generic.options(), {"-idirafter", "-isysroot"})) {
    if (!path::is_absolute(folder)) facts.push_back({compilation.plan.directory});
  }
  family_ = key_of(compilation.machine, facts);
}

bool SharedHeaders::suits(const Entry& entry) const {
  auto& system = compilation_.machine.system;
  const auto parts = find_rows<PartRow>(entry.rows);
  const auto is_damaged = [&](const PartRow& part) {
    return to_row(part) != to_row(part_row(system, entry.folder, part.name));
  };
  if (!is_intact(system, entry, entry.artifact()) ||
      std::any_of(parts.begin(), parts.end(), is_damaged)) {
    discard(compilation_.machine.store, entry.folder);
    return false;
  }
  const IdentifierSet identifiers(system.read(entry.artifact()).value_or(""));
  const auto noticed = identifiers.noticed(system, compilation_.plan.directory, prefix_);
  return noticed && has(entry.rows, to_row(prefix_row(*noticed))) &&
         never_spells_left_out_macro(entry, identifiers, *noticed);
}

// Checks that the headers never use a macro that was left out of the precompiled header. The
// IdentifierSet misses a name that they paste together with ## and consume at once, as in an #if.
// So a probe poisons those macros, which makes the preprocessor refuse them however they arise.
bool SharedHeaders::never_spells_left_out_macro(const Entry& entry,
                                                const IdentifierSet& identifiers,
                                                const Prefix& noticed) const {
  const bool are_flags_checked = compilation_.host_driver().checks_pch_macros;
  Strings names;
  for (const auto& item : prefix_) {
    const bool is_unchecked = item.kind == PrefixItem::Kind::directive ||
                              (item.kind == PrefixItem::Kind::flag && !are_flags_checked);
    if (is_unchecked && !identifiers.has_word(item.subject)) add_once(names, item.subject);
  }
  if (names.empty()) return true;
  Probe probe{command_with(compilation_, noticed) +
                  Strings{"-w", "-E", "-x", "c++", "poisoned.h", "-o", "poisoned.ii"},
              "poisoned.h", "#pragma GCC poison " + join(names, " ") + "\n" + header_of(noticed)};
  probe.depends_on = {entry.folder};
  return compilation_.machine.ask(probe).status == 0;
}

std::optional<Entry> SharedHeaders::find(const std::function<bool(const Entry&)>& take) const {
  return find_valid_entry(compilation_.machine, "headers", family_, compilation_.plan,
                          [&](const Entry& entry) { return suits(entry) && take(entry); });
}

void SharedHeaders::publish(const PrefixAnalysis& analysis, const std::string& header,
                            const std::string& precompiled) const {
  auto& machine = compilation_.machine;
  auto& system = machine.system;
  const Step step{StepKind::cxx, literals(command_with(compilation_, analysis.noticed)), {header}};
  const auto seen = observe_step(machine, compilation_.plan, step, analysis.files);
  const auto changed = ChangeWatch(system, analysis.started).first_changed(seen.watched);
  if (!changed.empty() || !seen.manifest.gap().empty()) return;
  auto rows = seen.manifest.rows();
  rows.push_back(to_row(prefix_row(analysis.noticed)));
  system.write(compilation_.file("words"), analysis.identifiers.stored());
  system.write(compilation_.file("files"), join(analysis.files, "\n"));
  const Scratch scratch(machine.store);
  auto staged = stage(system, scratch, compilation_.file("words"), rows);
  for (const auto& name : Strings{precompiled, "files"}) {
    system.rename(compilation_.file(name), path::join(staged.folder, name));
    const auto part = part_row(system, staged.folder, name);
    staged.rows.push_back(to_row(part));
    machine.store.bytes_added += part.size;
  }
  torchmend::publish(machine.store, "headers", family_, staged);
}

Strings files_behind(System& system, const Entry& entry) {
  return split(system.read(path::join(entry.folder, "files")).value_or(""), "\n");
}

}  // namespace torchmend
