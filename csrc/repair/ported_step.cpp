#include "repair/ported_step.hpp"

#include "port/private_copy.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

void add_option(Step& step, const std::string& name, const std::string& value) {
  if (!has(values_of(step.options(), {name}), value)) step.add({name, value});
}

// A name that the compiler reported may lie where no scan sees it, as in an installed header.
Strings families_for(const Scan& scan, const Porting& porting) {
  Strings families;
  for (const auto& use : scan.uses) {
    if (is_ported(porting, use)) add_once(families, use.family);
  }
  for (const auto& subject : porting.reported) {
    if (const auto family = family_giving_back(subject)) add_once(families, *family);
  }
  std::sort(families.begin(), families.end());
  return families;
}

void force_headers(Machine& machine, const Scan& scan, Step& step) {
  const auto families = families_for(scan, step.porting);
  if (families.empty()) return;
  // Last on the path, so that it supplies only the headers that are missing.
  add_option(step, "-isystem", machine.context.compat_headers);
  // The THC headers include these, and a project's own names must be withdrawn after that.
  const bool needs_th =
      !scan.own_names.empty() && (has(families, "thc.h") || has(families, "thc_blas.h"));
  Strings forced = families;
  if (needs_th) append(forced, {"th.h", "thc.h"});
  for (const auto& family : forced) {
    if (!family.empty()) add_option(step, "-include", "torchmend/" + family);
  }
  std::string withdrawals;
  for (const auto& name : scan.own_names) withdrawals += formatted("#undef {}\n", name);
  // A call that its header cannot serve must fail to compile.
  for (const auto& use : scan.uses) {
    if (use.method == port::Method::unrepairable && !use.family.empty())
      withdrawals += formatted("#undef {}\n", use.name);
  }
  step.edit([&](const Option& option) -> std::optional<Strings> {
    const bool is_earlier_one =
        option.name == "-include" && machine.store.holds_source(option.value);
    return is_earlier_one ? std::optional(Strings{}) : std::nullopt;
  });
  if (withdrawals.empty()) return;
  const auto folder = machine.store.sources({{"own_names.h", withdrawals}});
  step.add({"-include", path::join(folder, "own_names.h")});
}

// gcc ignores -I for a folder that is also a system one, as the toolkit's are, so links stand in.
void prefer_installed_libraries(Machine& machine, const SourceScanner& scanner, const Scan& scan,
                                Step& step) {
  std::map<std::string, std::string> links;
  for (const auto& library : scanner.bundled_libraries(step, scan)) {
    links[library.name] = scanner.installed_library(library.name);
  }
  if (links.empty()) return;
  const auto view = machine.store.view(links);
  if (has(values_of(step.options(), {"-I"}), view)) return;
  const auto first = static_cast<std::ptrdiff_t>(program_index(step.command)) + 1;
  step.command.insert(step.command.begin() + first, literal("-I" + view));
}

void compile_copies(Machine& machine, const Scan& scan, const std::vector<port::Copy>& copies,
                    Step& step) {
  std::map<std::string, std::string> files;
  for (const auto& copy : copies) files[copy.name] = copy.text;
  const auto folder = machine.store.sources(files);
  step.porting.copies.clear();
  for (const auto& copy : copies) {
    const auto& entry = scan.unit[copy.file];
    step.porting.copies.push_back(
        {entry.path, path::join(folder, copy.name), machine.system.digest(entry.file->text)});
    if (!port::has_computed_include(*entry.file)) continue;
    add_option(step, step.runs_nvcc() ? "-I" : "-iquote", path::parent(entry.path));
  }
  step.edit([&](const Option& option) -> std::optional<Strings> {
    const bool is_source =
        option.name.empty() && path::plain_name(option.value) == path::plain_name(step.source());
    if (is_source) return Strings{step.porting.copies.front().copy};
    return std::nullopt;
  });
}

}  // namespace

bool is_ported(const Porting& porting, const port::Use& use) {
  if (use.method == port::Method::risky_edit) return porting.has_risky_edits;
  return porting.is_applied && use.method != port::Method::unrepairable;
}

std::optional<std::string> family_giving_back(const std::string& name) {
  if (name == port::kTypeInDispatch) return "dispatch.h";
  for (const auto& construct : port::all_constructs()) {
    if (construct.method == port::Method::header && port::is_same_name(name, construct.name())) {
      return construct.family;
    }
  }
  return std::nullopt;
}

port::Edits unbundling_edits(const SourceScanner& scanner, const port::UnitFile& entry) {
  port::Edits edits;
  for (const auto& [line, inclusion] : entry.inclusions) {
    const auto library = port::bundled_library_at(scanner.files(), inclusion.path);
    if (!library || scanner.installed_library(library->name).empty()) continue;
    const auto name = "<" + path::normal(inclusion.path).substr(library->parent.size() + 1) + ">";
    const auto& token = entry.file->tokens[inclusion.include.token];
    if ((*entry.file)[inclusion.include.token] != name) {
      edits.push_back({token.offset, token.length, name});
    }
  }
  return edits;
}

bool apply_porting(Machine& machine, const SourceScanner& scanner, const Scan& scan, Step& step) {
  std::map<std::size_t, port::Edits> edits;
  for (const auto& use : scan.uses) {
    if (is_ported(step.porting, use) && !use.private_edits.empty()) {
      append(edits[use.file], use.private_edits);
    }
  }
  for (std::size_t i = 0; step.porting.replaces_bundled_libraries && i < scan.unit.size(); ++i) {
    const auto unbundling = unbundling_edits(scanner, scan.unit[i]);
    if (!unbundling.empty()) append(edits[i], unbundling);
  }
  if (!edits.empty()) {
    const auto copies = port::private_copies(scan.unit, edits);
    if (!copies) return false;
    compile_copies(machine, scan, *copies, step);
  }
  if (step.porting.replaces_bundled_libraries) {
    prefer_installed_libraries(machine, scanner, scan, step);
  }
  force_headers(machine, scan, step);
  return true;
}

}  // namespace torchmend
