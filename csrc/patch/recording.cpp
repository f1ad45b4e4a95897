// Works out the lasting edits of a build, from how its repairs changed each command.
#include <map>
#include <set>

#include "model/architecture.hpp"
#include "patch/patch.hpp"
#include "port/source_patch.hpp"
#include "preflight/user_archs.hpp"
#include "repair/ported_step.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr const char* kFormat = "1";
constexpr const char* kStaticStubsOff = "-static-global-template-stub=false";

// Asks Python for a change of the build script, which `torchmend patch` works out when it is run.
// Its remarks say how to make it by hand. They are dropped if one of their changes can be made.
struct ScriptChange {
  std::string kind;
  std::string word;
  Strings remarks;  // by number
  std::string replacement;
  std::string option;  // the word before `word`, in a flag of two words
};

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

// The last word of the same option for another architecture, in the same spelling.
std::string for_arch(const std::string& word, const Option& option, const Arch& arch) {
  const auto value = option.name == "-gencode" ? std::string(after(arch.flag(), "="))
                                               : formatted("sm_{}{}", arch.number, arch.suffix);
  return replace_all(word, option.value, value);
}

class Recorder {
 public:
  Recorder(Machine& machine, const Request& request, const Plan& repaired, const Report& report,
           const Repairs& applied)
      : machine_(machine),
        request_(request),
        report_(report),
        applied_(applied),
        scanner_(machine, repaired) {}

  void compare(const Step& before, const Step& after) {
    port_sources(before, after);
    port_standard(before, after);
    port_split_flags(before, after);
    if (after.runs_nvcc()) port_archs(before, after);
  }

  // These two flags are set once in the script, for every file that needs them.
  void add_shared_flags(const Plan& captured, const Plan& repaired) {
    const auto has_flag = [](const Step& step) {
      return has(texts_of(step.command), kStaticStubsOff);
    };
    if (std::any_of(repaired.steps.begin(), repaired.steps.end(), has_flag) &&
        std::none_of(captured.steps.begin(), captured.steps.end(), has_flag)) {
      change({"add-nvcc-flag",
              kStaticStubsOff,
              {leave(formatted("pass {} to nvcc", kStaticStubsOff))}});
    }
    const auto* remark = "add the toolkit's include/cccl to the include folders";
    if (needs_cccl_) change({"add-toolkit-folder", "include/cccl", {leave(remark)}});
  }

  // Leaves a remark for a repair that no edit stands for.
  void note(const Repair& repair) {
    const bool is_in_the_files =
        has(std::vector{Code::torch_api_removed, Code::include_omitted, Code::cxx_standard,
                        Code::half_operators_disabled},
            repair.code) ||
        (repair.is_patchable && (repair.code != Code::cuda_header_missing || needs_cccl_)) ||
        (has_seen_archs_ && starts_with(name_of(repair.code), "arch"));
    if (!is_in_the_files && !repair.permanent_fix.empty()) remark_for(repair);
  }

  // `part` tells apart the plans of one extension, which setuptools may compile file by file.
  void save(const std::string& part) {
    auto& system = machine_.system;
    const bool has_setup = !request_.is_jit && !request_.script.empty();
    auto project = system.real_path(has_setup ? path::parent(request_.script)
                                              : machine_.context.working_directory);
    if (!has_setup && !files_.empty() && !path::is_under(*files_.begin(), project)) {
      project = path::parent(*files_.begin());
    }
    for (const auto& file : files_) {
      while (!path::is_under(file, project)) project = path::parent(project);
    }
    Rows patch{{"patch", kFormat, request_.name, project, std::to_string(system.wall_clock())}};
    append(patch.front(), unported_);
    append(patch, rows_);
    const bool keeps_script = changes_script_ || has_setup;
    if (const auto text = keeps_script ? system.read(request_.script) : std::nullopt) {
      patch.push_back({"script", system.real_path(request_.script), *text});
    }
    if (!request_.package.empty()) patch.push_back({"package", request_.package});
    if (!report_.ok) patch.push_back({"failed", std::string(name_of(report_.code()))});
    save_patch(machine_.store, request_.name, {project, part}, patch);
  }

 private:
  // Adds a remark about what is not ported, and returns its number.
  std::string leave(const std::string& line) {
    unported_.push_back(line);
    return std::to_string(unported_.size() - 1);
  }

  std::string remark_for(const Repair& repair) {
    const auto line = formatted("[{}] {}", name_of(repair.code), repair.permanent_fix);
    const auto known = std::find(unported_.begin(), unported_.end(), line);
    return known == unported_.end() ? leave(line) : std::to_string(known - unported_.begin());
  }

  void change(const ScriptChange& wanted) {
    Row row{"change", wanted.kind, wanted.word, wanted.replacement, wanted.option};
    append(row, wanted.remarks);
    rows_.push_back(row);
    changes_script_ = true;
  }

  // The remarks for the repairs whose code has a name that starts with `prefix`.
  Strings remarks_for(std::string_view prefix) {
    Strings remarks;
    for (const auto& repair : applied_) {
      if (starts_with(name_of(repair.code), prefix)) remarks.push_back(remark_for(repair));
    }
    return remarks;
  }

  bool is_inline(const port::SourceFile& file) const {
    const auto is_its_file = [&](const InlineSource& source) {
      return machine_.system.real_path(path::parent(source.file)) == path::parent(file.path) &&
             starts_with(file.text, "#line 1 ");
    };
    return std::any_of(request_.inline_sources.begin(), request_.inline_sources.end(), is_its_file);
  }

  void add_edits(const port::SourceFile& file, const port::Edits& edits) {
    if (edits.empty()) return;
    if (is_inline(file)) {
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
    if (files_.insert(file.path).second) rows_.push_back({"file", file.path, file.text});
    for (const auto& [offset, length, text] : edits) {
      add_once(rows_, {"edit", file.path, std::to_string(offset), std::to_string(length), text});
    }
  }

  void port_uses(const Scan& scan, const Porting& porting) {
    std::map<std::size_t, std::vector<const port::Use*>> by_file;
    Strings families;
    for (const auto& use : scan.uses) {
      const bool was_ported = is_ported(porting, use);
      if (was_ported && use.lasting_edits) {
        by_file[use.file].push_back(&use);
      } else if (was_ported && !use.family.empty()) {
        add_once(families, use.family);
      } else if (porting.is_applied && (was_ported || !report_.ok)) {
        // In a build that succeeded, a name that nothing gave back was never compiled.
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
      if (std::any_of(scan.uses.begin(), scan.uses.end(), is_it)) continue;
      if (port::removed_header(subject) != nullptr) {
        leave(formatted("a header that {} reads includes {}", scan.unit.front().path, subject));
      } else if (const auto family = family_giving_back(subject)) {
        add_once(families, *family);
      }
    }
    if (!families.empty()) copy_headers(scan, families);
  }

  // Where no edit can stand for a name, the source gets the header that the build was given.
  void copy_headers(const Scan& scan, Strings families) {
    const auto& source = *scan.unit.front().file;
    if (is_inline(source)) {
      leave("the strings given to load_inline need torchmend's " + join(families, " and "));
      return;
    }
    if (has(families, "thc_blas.h")) add_once(families, std::string("thc.h"));
    std::sort(families.begin(), families.end());
    std::string text;
    for (const auto& family : families) {
      const auto header = path::join(machine_.context.compat_headers, "torchmend/" + family);
      text += port::as_own_code(family, machine_.system.read(header).value_or(""));
    }
    for (const auto& name : scan.own_names) text += formatted("#undef {}\n", name);
    add_edits(source, {port::line_at_top(source, text)});
  }

  void port_bundled_libraries(const Step& before, const Scan& scan) {
    for (const auto& entry : scan.unit) add_edits(*entry.file, unbundling_edits(scanner_, entry));
    for (const auto& library : scanner_.bundled_libraries(before, {})) {
      const auto serves_more = [&](const port::UnitFile& entry) {
        return &entry != &scan.unit.front() &&
               path::is_under(path::normal(entry.path), library.parent);
      };
      const auto remark = leave("delete the bundled " + path::join(library.parent, library.name));
      if (std::none_of(scan.unit.begin(), scan.unit.end(), serves_more)) {
        change({"remove-folder", library.parent, {remark}});
      }
    }
  }

  void port_sources(const Step& before, const Step& after) {
    // The repaired command finds the installed libraries first, which would hide the bundled ones.
    auto original = after;
    if (after.porting.replaces_bundled_libraries) {
      original.command = with_archs(before.command, archs_of(after.command));
    }
    const auto scan = scanner_.scan(original);
    if (scan.unit.empty()) return;
    const auto& source = *scan.unit.front().file;
    for (const auto& macro : added_values(after, before, "-D")) {
      add_edits(source, {port::line_at_top(source, "#undef " + macro)});
    }
    for (const auto& macro : added_values(before, after, "-D")) {
      if (!starts_with(macro, "PFN_")) continue;
      add_edits(source, {port::line_at_top(source, "#define " + replace_all(macro, "=", " "))});
    }
    port_uses(scan, after.porting);
    if (after.porting.replaces_bundled_libraries) port_bundled_libraries(before, scan);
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
    const auto remark = leave("change the -std flag to -std=" + standard);
    for (const auto& option : before.options()) {
      if (option.name != "-std" || option.value == standard) continue;
      const auto word = words_of(before, option).back();
      change({"replace-flag", word, {remark}, replace_all(word, option.value, standard)});
    }
  }

  void port_split_flags(const Step& before, const Step& after) {
    const auto kept = texts_of(after.command);
    for (const auto& word : texts_of(before.command)) {
      if (!starts_with(word, "-") || !contains(word, " ") || has(kept, word)) continue;
      change({"split-item", word, remarks_for("flag-malformed")});
    }
  }

  void port_archs(const Step& before, const Step& after) {
    const auto built = archs_of(after.command);
    if (built.empty() || built == archs_of(before.command)) return;
    if (request_.torch_chose_archs) {
      const auto list = machine_.context.variable("TORCH_CUDA_ARCH_LIST");
      change({"replace-flag", list, remarks_for("arch"), arch_list_text(built)});
      return;
    }
    // If all of the project's flags go, torch builds for the user's list or GPUs, so it needs one.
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
      const auto arch = added.empty() ? built.back() : added.back();
      if (!added.empty()) added.pop_back();
      const auto* why = request_.script.empty() ? "is in no Python script" : "is computed";
      const auto remark = leave(formatted("the flag {} {}; make it build for {}", join(words, " "),
                                          why, arch_list_text(built)));
      const auto other = for_arch(words.back(), option, arch);
      const auto* kind = is_replaced ? "replace-flag" : "remove-flag";
      change({kind, words.back(), {remark}, other, words.size() > 1 ? words.front() : ""});
    }
  }

  Machine& machine_;
  const Request& request_;
  const Report& report_;
  const Repairs& applied_;
  SourceScanner scanner_;
  std::set<std::string> files_;
  Rows rows_;
  Strings unported_;
  bool needs_cccl_ = false;
  bool changes_script_ = false;
  bool has_seen_archs_ = false;
};

}  // namespace

void record_patch(Machine& machine, const Request& request, const Plan& captured,
                  const Plan& repaired, const Report& report) {
  Repairs applied;
  std::copy_if(report.repairs.begin(), report.repairs.end(), std::back_inserter(applied),
               [](const Repair& repair) { return repair.outcome == Outcome::applied; });
  // One extension that fails keeps the patch of a whole setup.py from sufficing.
  const bool is_of_setup = !request.is_jit && !request.script.empty() && !captured.steps.empty();
  if (applied.empty() && !is_of_setup) return;
  const auto part = request.is_jit ? "" : captured.steps.front().source();
  if (applied.empty() && report.ok) {
    const auto project = machine.system.real_path(path::parent(request.script));
    forget_patch(machine.store, request.name, {project, part});
    return;
  }
  Recorder recorder(machine, request, repaired, report, applied);
  for (const auto& before : captured.steps) {
    const auto after = std::find_if(
        repaired.steps.begin(), repaired.steps.end(),
        [&](const Step& step) { return step.compiles() && step.source() == before.source(); });
    if (after != repaired.steps.end() && !(*after == before)) recorder.compare(before, *after);
  }
  recorder.add_shared_flags(captured, repaired);
  for (const auto& repair : applied) recorder.note(repair);
  recorder.save(part);
}

void record_script_needs(Machine& machine, const std::string& script, const std::string& package,
                         const Strings& needs) {
  auto& system = machine.system;
  const auto project = system.real_path(path::parent(script));
  if (needs.empty()) {
    forget_patch(machine.store, "", {project});
    return;
  }
  Rows patch{{"patch", kFormat, "", project, std::to_string(system.wall_clock())},
             {"package", package}};
  append(patch.front(), needs);
  if (const auto text = system.read(script)) {
    patch.push_back({"script", system.real_path(script), *text});
  }
  save_patch(machine.store, "", {project}, patch);
}

}  // namespace torchmend
