// Works out the lasting edits of a build, from how its repairs changed each command.
#include <map>

#include "model/architecture.hpp"
#include "patch/patch.hpp"
#include "patch/stored_patch.hpp"
#include "port/build_script.hpp"
#include "port/source_patch.hpp"
#include "preflight/user_archs.hpp"
#include "repair/ported_step.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr std::string_view kStaticStubsOff = "-static-global-template-stub=false";

// The values of an option that only the second command has.
Strings added_values(const Step& from, const Step& to, std::string_view name) {
  const auto old_values = values_of(from.options(), {name});
  Strings added;
  for (const auto& value : values_of(to.options(), {name})) {
    if (!has(old_values, value)) add_once(added, value);
  }
  return added;
}

Strings words_of(const Step& step, const Option& option) {
  Strings words;
  for (std::size_t i = 0; i < option.words; ++i) words.push_back(step.command[option.at + i].text);
  return words;
}

// The same option for another architecture, in the same spelling.
Strings for_arch(Strings words, const Option& option, const Arch& arch) {
  const auto flag = arch.flag();
  const auto value = option.name == "-gencode" ? std::string(after(flag, "="))
                                               : formatted("sm_{}{}", arch.number, arch.suffix);
  words.back() = replace_all(words.back(), option.value, value);
  return words;
}

class Recorder {
 public:
  Recorder(Machine& machine, const Request& request, const Plan& repaired)
      : machine_(machine),
        request_(request),
        plan_(repaired),
        scanner_(machine, repaired),
        script_(machine.system.read(request.script).value_or("")) {}

  void compare(const Step& before, const Step& after) {
    port_sources(before, after);
    port_standard(before, after);
    port_split_flags(before, after);
    if (after.runs_nvcc()) port_archs(before, after);
  }

  // Two flags are the same for every file that needs them.
  void add_shared_flags(const Plan& captured) {
    const auto has_flag = [](const Step& step) {
      return has(texts_of(step.command), kStaticStubsOff);
    };
    if (std::any_of(plan_.steps.begin(), plan_.steps.end(), has_flag) &&
        std::none_of(captured.steps.begin(), captured.steps.end(), has_flag) &&
        !script_.add_nvcc_flag(kStaticStubsOff)) {
      leave(formatted("pass {} to nvcc", kStaticStubsOff));
    }
    if (needs_cccl_ && !script_.add_toolkit_folder("include/cccl")) {
      leave("add the toolkit's include/cccl to the include folders");
    }
  }

  void note(const Repair& repair) {
    const bool is_in_the_files =
        has(std::vector{Code::torch_api_removed, Code::include_omitted, Code::cxx_standard,
                        Code::half_operators_disabled, Code::dependency_version,
                        Code::undefined_symbol},
            repair.code) ||
        (repair.is_patchable && (repair.code != Code::cuda_header_missing || needs_cccl_)) ||
        (repair.code == Code::flag_malformed && has_split_flags_) ||
        (family_of(repair.code) == Family::flag && has_seen_archs_ &&
         starts_with(name_of(repair.code), "arch"));
    if (!is_in_the_files) leave(formatted("[{}] {}", name_of(repair.code), repair.permanent_fix));
  }

  StoredPatch finish() {
    if (!script_.edits().empty()) {
      const auto real = machine_.system.real_path(request_.script);
      files_[real] = {real, script_.text(), script_.edits()};
    }
    StoredPatch patch{request_.name, "", machine_.system.wall_clock(), {}, unported_};
    const bool has_setup = !request_.is_jit && !request_.script.empty();
    patch.project = machine_.system.real_path(has_setup ? path::parent(request_.script)
                                                        : machine_.context.working_directory);
    for (auto& [name, file] : files_) {
      if (!path::is_under(name, patch.project) && !has_setup && patch.files.empty()) {
        patch.project = path::parent(name);
      }
      while (!path::is_under(name, patch.project)) patch.project = path::parent(patch.project);
      patch.files.push_back(std::move(file));
    }
    return patch;
  }

 private:
  void leave(const std::string& line) { add_once(unported_, line); }

  void add_edits(const port::SourceFile& file, const port::Edits& edits) {
    if (edits.empty()) return;
    const auto is_inline = [&](const InlineSource& source) {
      return machine_.system.real_path(path::parent(source.file)) == path::parent(file.path) &&
             starts_with(file.text, "#line 1 ");
    };
    if (std::any_of(request_.inline_sources.begin(), request_.inline_sources.end(), is_inline)) {
      for (const auto& edit : edits) {
        const auto old_text = std::string(trim(file.text.substr(edit.offset, edit.length)));
        const auto new_text = trim(edit.text);
        leave("in the strings given to load_inline, " +
              (old_text.empty()   ? formatted("add {}", new_text)
               : new_text.empty() ? formatted("delete `{}`", old_text)
                                  : formatted("write `{}` for `{}`", new_text, old_text)));
      }
      return;
    }
    auto& patch = files_.try_emplace(file.path, FilePatch{file.path, file.text}).first->second;
    for (const auto& edit : edits) add_once(patch.edits, edit);
  }

  void port_uses(const Scan& scan, const Porting& porting) {
    std::map<std::size_t, std::vector<const port::Use*>> by_file;
    for (const auto& use : scan.uses) {
      if (is_ported(porting, use) && use.lasting_edits) {
        by_file[use.file].push_back(&use);
      } else if (porting.is_applied) {
        leave(formatted("{}: port `{}` by hand", scan.place_of(use), use.name));
      }
    }
    for (const auto& [index, uses] : by_file) {
      add_edits(*scan.unit[index].file, port::lasting_edits(*scan.unit[index].file, uses));
    }
    for (const auto& subject : porting.reported) {
      const auto is_it = [&](const port::Use& use) {
        return port::is_same_name(subject, use.name);
      };
      if (subject == port::kTypeInDispatch &&
          std::none_of(scan.uses.begin(), scan.uses.end(), is_it)) {
        leave(scan.unit.front().path +
              ": give the dispatch macros scalar_type() in place of type()");
      }
    }
  }

  void port_bundled_libraries(const Step& before, const Scan& scan) {
    for (const auto& entry : scan.unit) add_edits(*entry.file, unbundling_edits(scanner_, entry));
    for (const auto& library : scanner_.bundled_libraries(before, {})) {
      const auto serves_more = [&](const port::UnitFile& entry) {
        return &entry != &scan.unit.front() &&
               path::is_under(path::normal(entry.path), library.parent);
      };
      if (std::any_of(scan.unit.begin(), scan.unit.end(), serves_more) ||
          !script_.remove_folder(library.parent)) {
        leave(formatted("delete the bundled {}", path::join(library.parent, library.name)));
      }
    }
  }

  void port_sources(const Step& before, const Step& after) {
    // The libraries are judged by the command as it was, before the installed ones came first.
    auto original = after;
    if (after.porting.replaces_bundled_libraries) {
      original.command = with_archs(before.command, archs_of(after.command));
    }
    const auto scan = scanner_.scan(original);
    if (scan.unit.empty()) return;
    port_uses(scan, after.porting);
    if (after.porting.replaces_bundled_libraries) port_bundled_libraries(before, scan);
    const auto& source = *scan.unit.front().file;
    for (const auto& macro : added_values(after, before, "-D")) {
      add_edits(source, {port::line_at_top(source, "#undef " + macro)});
    }
    for (const auto& header : added_values(before, after, "-include")) {
      if (path::is_absolute(header) || starts_with(header, "torchmend/")) continue;
      add_edits(source, {port::line_at_top(source, formatted("#include <{}>", header))});
    }
    for (const auto& folder : added_values(before, after, "-isystem")) {
      needs_cccl_ |= folder == path::parent(scanner_.installed_library("thrust")) &&
                     ends_with(folder, "/cccl");
    }
  }

  void port_standard(const Step& before, const Step& after) {
    const auto standard = last_value(after.options(), "-std").value_or("");
    if (standard == last_value(before.options(), "-std").value_or("")) return;
    bool is_found = false;
    for (const auto& option : before.options()) {
      if (option.name != "-std" || option.value == standard) continue;
      const auto word = words_of(before, option).back();
      is_found |= script_.replace_flag(word, replace_all(word, option.value, standard));
    }
    if (!is_found) leave(formatted("change the -std flag to -std={}", standard));
  }

  void port_split_flags(const Step& before, const Step& after) {
    const auto kept = texts_of(after.command);
    for (const auto& word : texts_of(before.command)) {
      if (!starts_with(word, "-") || !contains(word, " ") || has(kept, word)) continue;
      has_split_flags_ |= script_.split_item(word, split(word, " "));
    }
  }

  void port_archs(const Step& before, const Step& after) {
    const auto built = archs_of(after.command);
    if (built.empty() || built == archs_of(before.command)) return;
    if (request_.torch_chose_archs) {
      const auto list = machine_.context.variable("TORCH_CUDA_ARCH_LIST");
      has_seen_archs_ |= script_.replace_flag(list, arch_list_text(built));
      return;
    }
    // Without any flag of the project's, torch builds for what the user has.
    const bool may_remove = !user_archs(machine_, request_).empty();
    const auto kept = texts_of(after.command);
    const auto is_kept = [&](const Option& option) {
      return option.name == "-gencode" && has(kept, words_of(before, option).back());
    };
    const auto options = before.options();
    const bool keeps_any = std::any_of(options.begin(), options.end(), is_kept);
    // An architecture that the repair added takes the place of a dropped one.
    Archs added;
    for (const auto& arch : keeps_any ? built : Archs{}) {
      if (!has(archs_of(before.command), arch)) added.push_back(arch);
    }
    for (const auto& option : options) {
      if (!is_one_of(option.name, {"-gencode", "-arch", "-code"}) || is_kept(option)) continue;
      has_seen_archs_ = true;
      const auto words = words_of(before, option);
      const bool is_replaced = !added.empty() || !(may_remove || keeps_any);
      const auto others = for_arch(words, option, added.empty() ? built.back() : added.back());
      if (!added.empty()) added.pop_back();
      if (!(is_replaced ? script_.replace_flag(words.back(), others.back())
                        : script_.remove_flag(words, others))) {
        leave(formatted("the flag {} is computed; make it build for {}", join(words, " "),
                        arch_list_text(built)));
      }
    }
  }

  Machine& machine_;
  const Request& request_;
  const Plan& plan_;
  SourceScanner scanner_;
  port::BuildScript script_;
  std::map<std::string, FilePatch> files_;
  Strings unported_;
  bool needs_cccl_ = false;
  bool has_split_flags_ = false;
  bool has_seen_archs_ = false;
};

}  // namespace

void record_patch(Machine& machine, const Request& request, const Plan& captured,
                  const Plan& repaired, const Repairs& repairs) {
  const auto is_applied = [](const Repair& repair) { return repair.outcome == Outcome::applied; };
  if (std::none_of(repairs.begin(), repairs.end(), is_applied)) return;
  Recorder recorder(machine, request, repaired);
  for (const auto& before : captured.steps) {
    const auto after = std::find_if(
        repaired.steps.begin(), repaired.steps.end(),
        [&](const Step& step) { return step.compiles() && step.source() == before.source(); });
    if (after != repaired.steps.end() && !(*after == before)) recorder.compare(before, *after);
  }
  recorder.add_shared_flags(captured);
  for (const auto& repair : repairs) {
    if (is_applied(repair)) recorder.note(repair);
  }
  save_patch(machine.store, recorder.finish(),
             request.is_jit ? "" : captured.steps.front().source());
}

}  // namespace torchmend
