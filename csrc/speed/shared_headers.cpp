#include "speed/shared_headers.hpp"

#include "cache/change_watch.hpp"
#include "cache/inputs.hpp"
#include "cache/keys.hpp"
#include "cache/lookup.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// An entry's layout. Entries of another one are never looked at, and are evicted in time.
constexpr const char* kLayout = "2";

Record given_row(const Prefix& noticed) {
  Record row{"given"};
  for (const auto& given : noticed) row.push_back(given.text);
  return row;
}

// Hashing several hundred megabytes would cost a good part of what they save.
Record part_row(System& system, const std::string& folder, const std::string& name) {
  const auto info = system.stat(path::join(folder, name)).value_or(FileInfo{});
  return {"part", name, std::to_string(info.size), std::to_string(info.modified)};
}

}  // namespace

SharedHeaders::SharedHeaders(const Compilation& compilation, Prefix prefix)
    : compilation_(compilation), prefix_(std::move(prefix)) {
  const Step generic{StepKind::cxx, literals(command_with(compilation, {}))};
  auto facts = step_facts(compilation.machine, compilation.plan, generic);
  facts.push_back({kLayout});
  for (const auto& given : prefix_) {
    if (given.kind == Given::Kind::include) facts.push_back({given.text});
  }
  for (const auto& folder : values_of(generic.options(), {"-idirafter", "-isysroot"})) {
    if (!path::is_absolute(folder)) facts.push_back({compilation.plan.directory});
  }
  family_ = key_of(compilation.machine, facts);
}

bool SharedHeaders::suits(const Entry& entry) const {
  auto& system = compilation_.machine.system;
  const auto is_damaged = [&](const Record& row) {
    return field(row, 0) == "part" && row != part_row(system, entry.folder, field(row, 1));
  };
  if (!is_intact(system, entry, entry.artifact()) ||
      std::any_of(entry.rows.begin(), entry.rows.end(), is_damaged)) {
    discard(compilation_.machine.store, entry.folder);
    return false;
  }
  const Vocabulary vocabulary(system.read(entry.artifact()).value_or(""));
  const auto noticed = vocabulary.noticed(system, compilation_.plan.directory, prefix_);
  return noticed && given_row(*noticed) == record_tagged(entry.rows, "given") &&
         never_spells_left_out_macro(entry, vocabulary, *noticed);
}

// The vocabulary lacks a name that the headers paste together and then use up, as in an #if.
// The preprocessor refuses a poisoned name however it arises.
bool SharedHeaders::never_spells_left_out_macro(const Entry& entry, const Vocabulary& vocabulary,
                                                const Prefix& noticed) const {
  // gcc makes this check itself, for the macros of the command line.
  const bool are_flags_checked = !compilation_.is_clang();
  Strings names;
  for (const auto& given : prefix_) {
    const bool is_unchecked = given.kind == Given::Kind::directive ||
                              (given.kind == Given::Kind::flag && !are_flags_checked);
    if (is_unchecked && !vocabulary.has_word(given.subject)) add_once(names, given.subject);
  }
  if (names.empty()) return true;
  Probe probe{command_with(compilation_, noticed) +
                  Strings{"-w", "-E", "-x", "c++", "poisoned.h", "-o", "poisoned.ii"},
              "poisoned.h", "#pragma GCC poison " + join(names, " ") + "\n" + header_of(noticed)};
  probe.depends_on = {entry.folder};
  return compilation_.machine.ask(probe).status == 0;
}

std::optional<Entry> SharedHeaders::find(const std::function<bool(const Entry&)>& take) const {
  return find_valid_entry(compilation_.machine, "headers", family_, compilation_.plan, {},
                          [&](const Entry& entry) { return suits(entry) && take(entry); });
}

void SharedHeaders::publish(const PrefixSurvey& survey, const std::string& header,
                            const std::string& precompiled) const {
  auto& machine = compilation_.machine;
  auto& system = machine.system;
  const Step step{StepKind::cxx, literals(command_with(compilation_, survey.noticed)), {header}};
  const auto seen = observe_step(machine, compilation_.plan, step, survey.files);
  const auto changed = ChangeWatch(system, survey.started).first_changed(seen.watched);
  if (!changed.empty() || !seen.manifest.gap().empty()) return;
  auto rows = seen.manifest.rows();
  rows.push_back(given_row(survey.noticed));
  system.write(compilation_.file("words"), survey.vocabulary.stored());
  system.write(compilation_.file("files"), join(survey.files, "\n"));
  const Scratch scratch(machine.store);
  auto staged = stage(system, scratch, compilation_.file("words"), rows);
  for (const auto& name : Strings{precompiled, "files"}) {
    system.rename(compilation_.file(name), path::join(staged.folder, name));
    staged.rows.push_back(part_row(system, staged.folder, name));
    machine.store.bytes_added += number_field(staged.rows.back(), 2);
  }
  torchmend::publish(machine.store, "headers", family_, staged);
}

Strings files_behind(System& system, const Entry& entry) {
  return split(system.read(path::join(entry.folder, "files")).value_or(""), "\n");
}

}  // namespace torchmend
