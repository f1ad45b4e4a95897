#include "cache/relocation.hpp"

#include "cache/content.hpp"
#include "cache/keys.hpp"
#include "cache/movable_folders.hpp"
#include "cache/temporary_folders.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/search_path.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr std::string_view kByContent = "content ";

struct PinnedRow {
  static constexpr const char* kTag = "pinned";
  std::string folders;  // their digest
  auto fields() { return std::tie(folders); }
};

// These say where files are. A path in any other option, such as a macro, may reach the program.
bool only_locates(const Option& option) {
  return is_one_of(option.name, {"", "-I", "-isystem", "-iquote", "-idirafter", "-include",
                                 "-imacros", "-L", "-B", "-ccbin", "-o", "-MF"}) ||
         starts_with(option.name, "--sysroot") || contains(option.name, "-prefix-map=");
}

// Such an object holds its folder in compressed form, where no prefix map reaches it.
bool defers_to_link(const Option& option) {
  return starts_with(option.name, "-flto") ||
         is_one_of(option.name, {"-dlto", "--dlink-time-opt", "-lto", "--lto"}) ||
         (is_one_of(option.name, {"-gencode", "-arch", "-code"}) && contains(option.value, "lto_"));
}

SearchPath search_path_of(Machine& machine, const Plan& plan, const Step& step) {
  const auto asked = ask_search_path(machine, plan, step);
  return asked ? *asked : search_path_in_flags(machine, plan, step);
}

}  // namespace

Relocation::Relocation(Machine& machine, Plan plan, const std::string& project, bool is_shared)
    : machine_(machine),
      plan_(std::move(plan)),
      is_shared_(is_shared),
      folders_(is_shared ? movable_folders(machine, plan_, project)
                         : temporary_folders(machine.system, plan_, project)) {}

std::string Relocation::key_of(const Rows& facts) const {
  return torchmend::key_of(machine_, folders_.with_placeholders(facts));
}

std::string Relocation::compile_key(Rows facts) const {
  for (const auto& step : plan_.steps) {
    if (!step.compiles()) continue;
    append(facts, step_facts(machine_, plan_, step, is_shared_ ? By::content : By::dates));
    if (!is_shared_ || !is_generated(machine_, step.source())) {
      append(facts, source_facts(machine_, plan_, {step}));
    }
    if (folders_.folders().empty()) continue;
    Row places{"places"};
    Strings verbatim;
    for (const auto& option : flat_options(machine_, plan_, step)) {
      if (is_one_of(option.name, {"-o", "-MF", "-t"})) continue;
      append(only_locates(option) ? places : verbatim, {option.name, option.value});
    }
    append(facts, {places, fact("the other options", machine_.store.key(verbatim))});
    if (!is_shared_) continue;
    // The same compiler finds other headers and helpers when it is installed elsewhere.
    const auto search = search_path_of(machine_, plan_, step);
    append(facts, {search.folders, search.ignored, search.tools});
  }
  return key_of(facts);
}

// The compilers split the flag at "=", and nvcc splits it at commas and hands it to a shell.
bool Relocation::can_hide_folders(const Step& step) const {
  const auto& folders = folders_.folders();
  const auto is_awkward = [](const Placeholders::Folder& folder) {
    return contains_any(folder.path, {"=", ",", "\"", "$", "`", "\\", "\n"});
  };
  const auto host = machine_.which(host_compiler_of(machine_, step), plan_.directory);
  return std::none_of(folders.begin(), folders.end(), is_awkward) &&
         machine_.ask({{host, "-ffile-prefix-map=a=b", "-E", "-x", "c++", "/dev/null"}}).status ==
             0;
}

void Relocation::hide_folders(Step& step) const {
  if (!is_shared_ || !can_hide_folders(step)) return;
  Strings words;
  // The last map that fits a path wins. So inner folders come late, and the user's own maps last.
  const auto& folders = folders_.folders();
  for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder) {
    const auto flag = formatted("-ffile-prefix-map={}={}", folder->path, folder->shown_as);
    append(words, step.runs_nvcc() ? Strings{"-Xcompiler", "\"" + flag + "\""} : Strings{flag});
  }
  auto& command = step.command;
  const auto is_option = [](const Word& word) { return starts_with(word.text, "-"); };
  const auto program = command.begin() + static_cast<std::ptrdiff_t>(program_index(command));
  const auto added = literals(words);
  command.insert(std::find_if(program, command.end(), is_option), added.begin(), added.end());
}

bool Relocation::is_pinned(const Manifest& inputs, const std::string& object) const {
  auto& system = machine_.system;
  // A source that names a file by its absolute path reads that very file in every checkout.
  if (inputs.searches().count({"/"}) > 0) return true;
  Strings searched;
  for (const auto& step : plan_.steps) {
    if (!step.compiles()) continue;
    const auto options = flat_options(machine_, plan_, step);
    if (!can_hide_folders(step) || std::any_of(options.begin(), options.end(), defers_to_link))
      return true;
    for (const auto& folder : search_path_of(machine_, plan_, step).folders) {
      add_once(searched, folder);
      add_once(searched, system.real_path(folder));
    }
  }
  // Another checkout may reach another file in the place of one that no key or placeholder locates.
  const auto is_elsewhere = [&](const Input& input) {
    return input.kind == Input::Kind::file && path::is_absolute(input.path) &&
           !folders_.holds(input.path) && !path::is_under_any(input.path, searched);
  };
  if (std::any_of(inputs.inputs().begin(), inputs.inputs().end(), is_elsewhere)) return true;
  const auto bytes = object.empty() ? "" : system.read(object).value_or("");
  return folders_.with_placeholders(bytes) != bytes;
}

std::string Relocation::digest_of_folders() const {
  Strings paths;
  for (const auto& folder : folders_.folders()) append(paths, {folder.path, folder.placeholder});
  return machine_.store.key(paths);
}

Rows Relocation::stored(const Manifest& inputs, const Rows& others,
                        const std::string& object) const {
  Manifest result;
  result.note_gap(inputs.gap());
  std::set<std::string> hashed;
  for (auto input : inputs.inputs()) {
    if (input.kind == Input::Kind::file) hashed.insert(input.path);
    if (is_shared_ && input.kind == Input::Kind::file && is_generated(machine_, input.path))
      continue;
    // A file that is listed by content and by time has __DATE__ in it, and its time must count.
    const bool may_move = (is_shared_ || is_in_build_environment(input.path)) &&
                          (input.kind != Input::Kind::dated || hashed.count(input.path) == 0);
    const auto content = may_move ? content_of(machine_, input, plan_.directory) : "";
    if (!content.empty()) input.state = std::string(kByContent) + machine_.system.digest(content);
    result.add(std::move(input));
  }
  for (const auto& [folders, search] : inputs.searches()) result.add(search);
  auto rows = result.rows();
  append(rows, others);
  rows = folders_.with_placeholders(std::move(rows));
  if (is_shared_ && is_pinned(inputs, object))
    rows.push_back(to_row(PinnedRow{digest_of_folders()}));
  return rows;
}

// The input with this machine's sizes and times, so that a warm load need not read it.
std::optional<Input> Relocation::local(Input input) const {
  auto& system = machine_.system;
  const auto now = [&] { return observe(machine_, input.kind, plan_.directory, input.path); };
  if (starts_with(input.state, kByContent)) {
    auto own = now();
    const auto content = system.digest(content_of(machine_, own, plan_.directory));
    return content == after(input.state, kByContent) ? std::optional(own) : std::nullopt;
  }
  if (input.kind == Input::Kind::resolves && folders_.holds(input.state)) {
    input.state = system.real_path(input.state);
  }
  if (!is_shared_ || input.kind != Input::Kind::file) return input;
  const auto where = path::join(plan_.directory, input.path);
  const auto signature = system.signature(where);
  if (signature == input.signature) return input;
  const auto& own = machine_.once<Input>(formatted("file {} {}", where, signature), now);
  if (own.state == input.state) input.signature = own.signature;
  return input;
}

std::optional<Manifest> Relocation::inputs_in(const Rows& stored) const {
  const auto pinned = find_row<PinnedRow>(stored);
  if (pinned && pinned->folders != digest_of_folders()) return std::nullopt;
  const Manifest theirs(folders_.with_paths(stored));
  Manifest own;
  own.note_gap(theirs.gap());
  for (const auto& input : theirs.inputs()) {
    const auto here = local(input);
    if (!here) return std::nullopt;
    own.add(*here);
  }
  for (const auto& [folders, search] : theirs.searches()) own.add(search);
  return own;
}

}  // namespace torchmend
