// Records the inputs of a link step: the libraries and scripts that it read, and the places where a
// new file would make the linker choose another library.

#include "cache/inputs.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/libraries.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

class LinkObserver {
 public:
  LinkObserver(Observation& observation, const Step& step, bool has_list)
      : observation_(observation),
        machine_(observation.machine),
        options_(flat_options(machine_, observation.plan, step)),
        has_list_(has_list) {
    named_ = values_of(options_, {"-L", "-B"});
    for (const auto& option : options_) {
      if (starts_with(option.name, "--library-path=")) named_.emplace_back(after(option.name, "="));
    }
    append(named_, split(machine_.context.variable("LIBRARY_PATH"), ":"));
    defaults_ = default_library_folders(machine_, step.program());
    defaults_.emplace_back("/usr/local/lib");
  }

  void record_requested_libraries() {
    for (const auto& name : values_of(options_, {"-l"})) {
      bool is_found = false;
      for (const auto& folder : named_) is_found |= look_in(folder, library_file_names(name), true);
      for (const auto& folder : defaults_) {
        is_found = is_found || look_in(folder, library_file_names(name), true);
      }
    }
    for (const auto& file : values_of(options_, {""})) {
      if (path::is_under_any(file, machine_.store.roots()) ||
          !ends_with_any(file, {".o", ".a", ".so", ".ld", ".lds"}))
        continue;
      if (!machine_.system.exists(observation_.where(file)))
        observation_.record_absent(path::parent(file), {path::name(file)});
      refuse_unlisted_script(file);
    }
  }

  // A linker script's inputs are looked for beside it, and where the linker runs.
  void note_if_script(const std::string& file) {
    if (is_systems(file) || starts_with_any(magic_of(file), {"\177ELF", "!<"})) return;
    for (const auto& folder : {path::parent(file), std::string(".")}) add_once(named_, folder);
  }

  // The compiler adds libraries and start files of its own, and linker scripts name further ones.
  void record_listed(const std::string& file) {
    const auto name = path::name(file);
    const bool is_library = starts_with(name, "lib") && ends_with_any(name, {".so", ".a"});
    const auto names = is_library ? library_file_names(path::stem(name).substr(3)) : Strings{name};
    for (const auto& folder : named_) look_in(folder, names, false);
    if (!is_systems(file)) look_in(path::parent(file), names, false);
    if (!is_systems(file) || !contains(name, ".so")) record(file);
  }

 private:
  bool is_systems(const std::string& file) const {
    const auto real = machine_.system.real_path(observation_.where(file));
    return path::is_under_any(real, system_library_folders());
  }

  // True if one of `names` is there.
  bool look_in(const std::string& folder, const Strings& names, bool is_requested) {
    if (path::is_under_any(folder, machine_.store.roots())) return false;
    Strings absent;
    for (const auto& name : names) {
      const auto file = path::join(folder, name);
      if (!machine_.system.exists(observation_.where(file))) {
        absent.push_back(name);
      } else if (is_requested && !has_list_) {
        record(file);
        refuse_unlisted_script(file);
      } else if (is_requested || !is_systems(file)) {
        observation_.record(Input::Kind::installed, file);
      }
    }
    observation_.record_absent(folder, absent);
    return absent.size() < names.size();
  }

  std::string magic_of(const std::string& file) const {
    return machine_.system.read_part(observation_.where(file), 0, 7).value_or("");
  }

  void record(const std::string& file) {
    is_systems(file) ? observation_.record(Input::Kind::dated, file)
                     : observation_.record_file(file);
    if (magic_of(file) != "!<thin>") return;
    // A thin archive holds only the names of its members, each followed by a slash.
    const auto text = machine_.system.read(observation_.where(file)).value_or("");
    for (const auto& line : split(text, "\n")) {
      const auto member = path::join(path::parent(file), line.substr(0, line.size() - 1));
      if (ends_with(line, "/") && machine_.system.is_file(observation_.where(member)))
        record(member);
    }
  }

  void refuse_unlisted_script(const std::string& file) {
    const auto start = machine_.system.read_part(observation_.where(file), 0, 1 << 12).value_or("");
    if (has_list_ || is_systems(file) || starts_with_any(start, {"\177ELF", "!<"})) return;
    if (contains_any(start, {"INPUT", "GROUP", "INCLUDE"})) {
      observation_.manifest.note_gap("this linker is too old to list what " + file + " names");
    }
  }

  Observation& observation_;
  Machine& machine_;
  Options options_;
  bool has_list_;
  Strings named_;
  Strings defaults_;
};

}  // namespace

void observe_link(Observation& observation, const Step& step,
                  const std::optional<Strings>& listed) {
  LinkObserver observer(observation, step, listed.has_value());
  observer.record_requested_libraries();
  std::set<std::string> files;
  for (const auto& file : listed.value_or(Strings{})) {
    // The linker also lists the temporary files of link-time optimisation, which are gone by now.
    const bool has_vanished =
        contains_any(path::name(file), {".ltrans", "lto-llvm", ".lto.", ".debug.temp"});
    if (!has_vanished && !path::is_under_any(file, observation.machine.store.roots()))
      files.insert(file);
  }
  for (const auto& file : files) observer.note_if_script(file);
  for (const auto& file : files) observer.record_listed(file);
  for (const auto& file : observation.plan.relies_on)
    observation.record(Input::Kind::installed, file);
}

}  // namespace torchmend
