#include "cache/manifest.hpp"

#include "cache/content.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

using Kind = Input::Kind;

constexpr std::string_view kKindNames[] = {"file", "installed", "dated",    "resolves",
                                           "tree", "program",   "variable", "wrapper"};
// The other rows that may be stored in one file with a manifest. They describe no input.
constexpr std::string_view kOtherRows[] = {"artifact", "preload", "gpus",  "repair",  "diagnostic",
                                           "narrowed", "given",   "part",  "fact",    "built",
                                           "builder",  "failure", "lists", "printed", "listed",
                                           "pinned",   "relative"};
constexpr std::string_view kUnreadable = "unreadable";
// File systems round times; a write within this span may leave the signature as it was.
constexpr Nanoseconds kCoarsestClock = 2 * kSecond;

struct ManifestRow {
  static constexpr const char* kTag = "manifest";
  std::string gap;
  auto fields() { return std::tie(gap); }
};

// The tag of these rows is the input's kind.
struct StateRow {
  Input input;
  auto fields() { return std::tie(input.path, input.state, input.signature); }
};

// A search of one folder that found nothing.
struct AbsentRow {
  static constexpr const char* kTag = "absent";
  std::string folder;
  Strings names;
  auto fields() { return std::tie(folder, names); }
};

struct SearchRow {
  static constexpr const char* kTag = "search";
  std::string lists;  // further rows: the folders, the names, and what was found
  auto fields() { return std::tie(lists); }
};

std::string place_of(Kind kind, const std::string& directory, const std::string& path) {
  return is_path(kind) ? path::join(directory, path) : path;
}

std::set<std::string> set_of(Strings items) {
  return {std::make_move_iterator(items.begin()), std::make_move_iterator(items.end())};
}

bool is_costly(const Input& input) {
  return input.kind == Kind::tree || input.kind == Kind::wrapper;
}

// Finds a source that uses __DATE__ or __TIME__. No other is recorded both by content and by time.
std::string file_with_time_of_build(const Manifest& manifest) {
  std::set<std::string_view> hashed;
  for (const auto& input : manifest.inputs()) {
    if (input.kind == Kind::file) hashed.insert(input.path);
    if (input.kind == Kind::dated && hashed.count(input.path) > 0) return input.path;
  }
  return "";
}

std::string content_state(System& system, const std::string& file) {
  const auto content = system.read(file);
  return content ? system.digest(*content) : std::string(kUnreadable);
}

std::string state_of(Machine& machine, Kind kind, const std::string& where) {
  auto& system = machine.system;
  switch (kind) {
    case Kind::file:
      return content_state(system, where);
    case Kind::installed:
      return system.identity(where);
    case Kind::dated: {
      const auto info = system.stat(where);
      return info ? formatted("{} {}", info->size, info->modified) : std::string(kUnreadable);
    }
    case Kind::resolves:
      return system.real_path(where);
    case Kind::tree:
      return machine.once<std::string>("tree " + where,
                                       [&] { return dates_of_tree(system, where); });
    case Kind::wrapper:
      return machine.once<std::string>("wrapper " + where, [&] {
        const Invocation probe{{"/bin/sh", "-c", where}, machine.child_environment({}), "/"};
        return system.digest(system.run(probe).output);
      });
    case Kind::program:
      return machine.program_identity(where);
    case Kind::variable:
      return machine.context.environment.count(where) > 0 ? "=" + machine.context.variable(where)
                                                          : "";
  }
  return "";
}

std::string first_new_file(System& system, const Search& search, const std::string& directory) {
  for (const auto& folder : search.folders) {
    const auto was_found = [&](const std::string& name) {
      return search.found.count(path::join(folder, name)) > 0;
    };
    const auto where = path::join(directory, folder);
    const auto names = names_in(system, where, search.names, was_found);
    if (!names.empty()) return path::join(where, names.front());
  }
  return "";
}

// Says how the input has changed, or "" if it has not. Adds a file's time to `save_times`.
std::string change_of(Machine& machine, const Input& input, const std::string& where,
                      std::string& save_times) {
  if (const auto info = input.kind == Kind::file ? machine.system.stat(where) : std::nullopt) {
    save_times += std::to_string(info->modified);
    if (signature_of(*info) == input.signature) return "";
  }
  if (input.state == kUnreadable) return where + " cannot be read back";
  if (input.state == state_of(machine, input.kind, where)) return "";
  return where + (input.kind == Kind::resolves ? " leads elsewhere" : " changed");
}

Row row_of(const Input& input) {
  Row row{std::string(kKindNames[static_cast<std::size_t>(input.kind)]), input.path, input.state};
  if (input.kind == Kind::file) row.push_back(input.signature);
  return row;
}

Row row_of(const Search& search) {
  const Strings names(search.names.begin(), search.names.end());
  if (search.folders.size() == 1 && search.found.empty()) {
    return to_row(AbsentRow{search.folders.front(), names});
  }
  const Strings found(search.found.begin(), search.found.end());
  return to_row(SearchRow{encode_rows({search.folders, names, found})});
}

// Checks a costly input. Its state is cached under the modification times of the user's files, so
// it is worked out again only after one of them has been saved.
bool holds(Machine& machine, const Input& input, const std::string& where,
           const std::string& save_times, Trees trees) {
  auto& store = machine.store;
  if (trees == Trees::always) return input.state == state_of(machine, input.kind, where);
  const auto key = store.key({"tree", where, save_times});
  const auto known = store.recall_answer(key);
  if (trees == Trees::if_sources_were_saved && known == input.state) return true;
  const auto state = state_of(machine, input.kind, where);
  // Writing to a read-only cache would make the store fall back to another folder, which a warm
  // load should not cause.
  if (known != state && !store.roots().empty() &&
      machine.system.allows(store.roots().front(), Access::write)) {
    store.remember_answer(key, state);
  }
  return input.state == state;
}

}  // namespace

bool is_path(Kind kind) {
  return kind != Kind::program && kind != Kind::variable && kind != Kind::wrapper;
}

Strings names_in(System& system, const std::string& folder, const std::set<std::string>& names,
                 const std::function<bool(const std::string&)>& skip) {
  constexpr std::size_t kCheaperToList = 16;
  Strings found;
  const auto look_for = [&](const std::string& name) {
    if (skip && skip(name)) return;
    if (system.exists(path::join(folder, name))) found.push_back(name);  // a link may dangle
  };
  if (!system.is_directory(folder)) return found;
  // A folder may allow access but not listing.
  if (names.size() <= kCheaperToList || !system.allows(folder, Access::read)) {
    system.revalidate(folder);
    std::for_each(names.begin(), names.end(), look_for);
    return found;
  }
  auto listed = system.list(folder);
  append(listed, {".", ".."});
  for (const auto& name : listed) {
    if (names.count(name) > 0) look_for(name);
  }
  return found;
}

Input observe(Machine& machine, Kind kind, const std::string& directory, const std::string& path) {
  auto& system = machine.system;
  const auto where = place_of(kind, directory, path);
  const auto info = kind == Kind::file ? system.stat(where) : std::nullopt;
  const bool is_settled = info && info->changed + kCoarsestClock < system.wall_clock();
  const auto signature = is_settled ? system.signature(where) : "";
  return {kind, path, state_of(machine, kind, where), signature};
}

Manifest::Manifest(const Rows& rows) {
  if (!find_row<ManifestRow>(rows))
    note_gap("its entry is from a release that listed fewer inputs");
  for (const auto& row : rows) {
    const auto tag = row.empty() ? "" : row.front();
    const auto* name = std::find(std::begin(kKindNames), std::end(kKindNames), tag);
    if (tag == AbsentRow::kTag) {
      auto [folder, names] = from_row<AbsentRow>(row);
      add(Search{{folder}, set_of(std::move(names))});
    } else if (tag == SearchRow::kTag) {
      auto lists = decode_rows(from_row<SearchRow>(row).lists).value_or(Rows{});
      if (lists.size() < 3) note_gap("its entry is damaged");
      lists.resize(3);
      add(Search{lists[0], set_of(std::move(lists[1])), set_of(std::move(lists[2]))});
    } else if (name != std::end(kKindNames)) {
      inputs_.push_back(from_row<StateRow>(row).input);
      inputs_.back().kind = static_cast<Kind>(name - std::begin(kKindNames));
    } else if (tag == ManifestRow::kTag) {
      note_gap(from_row<ManifestRow>(row).gap);
    } else if (!has(kOtherRows, tag)) {
      note_gap(formatted("its entry has a row of the unknown kind '{}'", tag));
    }
  }
}

Rows Manifest::rows() const {
  Rows rows{to_row(ManifestRow{gap_})};
  for (const auto& input : inputs_) rows.push_back(row_of(input));
  for (const auto& [folders, search] : searches_) rows.push_back(row_of(search));
  return rows;
}

void Manifest::add(Input input) {
  if (input.state == kUnreadable) note_gap(input.path + " cannot be read back");
  // If two steps saw a file in different states, both are kept, so the next check fails.
  const auto identity =
      formatted("{} {} {}", static_cast<int>(input.kind), input.state, input.path);
  if (identities_.insert(identity).second) inputs_.push_back(std::move(input));
}

void Manifest::add(Search search) {
  if (search.folders.empty() || search.names.empty()) return;
  auto& all = searches_[search.folders];
  if (all.folders.empty()) {
    all = std::move(search);
    return;
  }
  // If two searches looked for a name and only one found it, the file appeared between them. It is
  // left out of `found`, so that the next check reports it as new.
  for (auto file = all.found.begin(); file != all.found.end();) {
    const bool was_missed =
        search.found.count(*file) == 0 && search.names.count(path::name(*file)) > 0;
    file = was_missed ? all.found.erase(file) : std::next(file);
  }
  for (const auto& file : search.found) {
    if (all.names.count(path::name(file)) == 0) all.found.insert(file);
  }
  all.names.insert(search.names.begin(), search.names.end());
}

void Manifest::merge(const Manifest& other) {
  for (const auto& input : other.inputs_) add(input);
  for (const auto& [folders, search] : other.searches_) add(search);
  note_gap(other.gap_);
}

Manifest Manifest::without_gap() const {
  auto result = *this;
  result.gap_.clear();
  return result;
}

std::string first_change(Machine& machine, const Manifest& manifest, const std::string& directory,
                         Trees trees, std::set<Row>* verified) {
  if (!manifest.gap().empty()) return manifest.gap();
  std::string save_times;
  for (const auto& input : manifest.inputs()) {
    if (is_costly(input)) continue;
    const auto row = verified != nullptr ? row_of(input) : Row{};
    if (verified != nullptr && verified->count(row) > 0) continue;
    auto change =
        change_of(machine, input, place_of(input.kind, directory, input.path), save_times);
    if (!change.empty()) return change;
    if (verified != nullptr) verified->insert(row);
  }
  for (const auto& [folders, search] : manifest.searches()) {
    const auto row = verified != nullptr ? row_of(search) : Row{};
    if (verified != nullptr && verified->count(row) > 0) continue;
    const auto file = first_new_file(machine.system, search, directory);
    if (!file.empty()) return file + " is new";
    if (verified != nullptr) verified->insert(row);
  }
  for (const auto& input : manifest.inputs()) {
    if (!is_costly(input)) continue;
    const auto where = place_of(input.kind, directory, input.path);
    if (holds(machine, input, where, save_times, trees)) continue;
    return input.kind == Kind::tree ? "a file in " + where + " changed"
                                    : "the compiler's wrapper passes other flags";
  }
  if (trees != Trees::if_sources_were_saved && !machine.settings.no_compile) {
    const auto file = file_with_time_of_build(manifest);
    if (!file.empty()) return file + " is compiled with the time of its build";
  }
  return "";
}

}  // namespace torchmend
