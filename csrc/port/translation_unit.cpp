#include "port/translation_unit.hpp"

#include <set>

#include "port/constructs.hpp"
#include "util/path.hpp"

namespace torchmend::port {
namespace {

constexpr int kDeepestInclude = 100;

// For each library, a file whose presence shows that a folder of that name really is the library.
constexpr std::string_view kLandmarks[] = {"cub/util_namespace.cuh", "thrust/version.h",
                                           "cuda/std/type_traits",   "nv/target",
                                           "nvtx3/nvToolsExt.h",     "pybind11/pybind11.h"};

// Whether a line is compiled.
enum class Reach { never, maybe, always };

Reach reach_of(Value condition) {
  if (!condition) return Reach::maybe;
  return *condition != 0 ? Reach::always : Reach::never;
}

Reach opposite(Reach reach) {
  return reach == Reach::maybe ? reach : reach == Reach::never ? Reach::always : Reach::never;
}

struct Conditional {
  Reach outside;  // of the lines around the #if
  Reach taken;    // whether an earlier branch is taken
};

void list_code(UnitFile& entry) {
  const auto& lines = entry.file->lines;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool is_macro = lines[i].directive == "define";
    if (!entry.is_active[i] || !(is_macro || lines[i].directive.empty())) continue;
    const auto first = lines[i].first + (is_macro ? 3 : 0);
    for (auto at = first; at < lines[i].last; ++at) entry.code.push_back(at);
  }
}

class Reader {
 public:
  Reader(const Files& files, const Compile& compile) : files_(files), compile_(compile) {}

  TranslationUnit read() {
    const auto* source = files_.open(compile_.source);
    if (source == nullptr) return {};
    index_of(*source, compile_.source);
    for (const auto& pass : compile_.passes) {
      macros_ = pass;
      macros_.has_header = [this](const std::string& name) { return has_header(name); };
      visited_.clear();
      for (const auto& name : compile_.forced_includes) {
        const auto forced = resolve({name, true}, "/");
        if (forced && forced->file != nullptr) visit(*forced->file, forced->path, Reach::always, 0);
      }
      visit(*source, compile_.source, Reach::always, 0);
    }
    for (auto& entry : unit_) list_code(entry);
    return std::move(unit_);
  }

 private:
  Value has_header(const std::string& name) const {
    for (const auto& folder : compile_.folders) {
      if (files_.exists(path::join(folder, name))) return 1;
    }
    return removed_header(name) != nullptr ? Value(0) : Value();
  }

  std::optional<Inclusion> resolve(const Include& include, const std::string& beside) const {
    Strings folders;
    if (include.is_quoted) folders = {beside};
    if (include.is_quoted) append(folders, compile_.quote_folders);
    append(folders, compile_.folders);
    for (const auto& folder : folders) {
      const auto found = path::join(folder, include.name);
      if (!files_.exists(found)) continue;
      if (files_.is_installed(found)) return std::nullopt;
      return Inclusion{include, found,
                       bundled_library_at(files_, found) ? nullptr : files_.open(found)};
    }
    return std::nullopt;
  }

  std::size_t index_of(const SourceFile& file, const std::string& spelled) {
    const auto [known, is_new] = indices_.emplace(&file, unit_.size());
    if (!is_new) return known->second;
    UnitFile entry{&file, spelled, std::vector<bool>(file.lines.size())};
    for (std::size_t i = 0; i < file.lines.size(); ++i) {
      const auto include = file.include_on(file.lines[i]);
      if (!include) continue;
      if (auto found = resolve(*include, path::parent(spelled))) entry.inclusions[i] = *found;
    }
    unit_.push_back(std::move(entry));
    return known->second;
  }

  Reach condition_on(const SourceFile& file, const Line& line) const {
    if (line.directive == "else") return Reach::always;
    if (!ends_with(line.directive, "def")) {
      return reach_of(macros_.evaluate(file, {line.first + 2, line.last}));
    }
    const auto defined = reach_of(macros_.is_defined(file[line.first + 2]));
    return ends_with(line.directive, "ndef") ? opposite(defined) : defined;
  }

  // Returns the reach of the lines after this one.
  Reach follow_conditional(const SourceFile& file, const Line& line, Reach reach,
                           std::vector<Conditional>& open) const {
    if (starts_with(line.directive, "if")) open.push_back({reach, Reach::never});
    if (open.empty() || !starts_with_any(line.directive, {"if", "el", "endif"})) return reach;
    const auto [outside, taken] = open.back();
    if (line.directive == "endif") {
      open.pop_back();
      return outside;
    }
    const auto condition = condition_on(file, line);
    open.back().taken = std::max(taken, condition);
    return std::min({outside, opposite(taken), condition});
  }

  void follow_definition(const SourceFile& file, const Line& line, Reach reach) {
    const std::string name(file[line.first + 2]);
    if (reach == Reach::maybe) {
      macros_.forget(name);
    } else if (line.directive == "undef") {
      macros_.undefine(name);
    } else {
      macros_.define(name, macros_.evaluate(file, {line.first + 3, line.last}));
    }
  }

  void visit(const SourceFile& file, const std::string& spelled, Reach reach, int depth) {
    if (depth > kDeepestInclude || !visited_.insert(&file).second) return;
    const auto index = index_of(file, spelled);
    std::vector<Conditional> open;
    for (std::size_t i = 0; i < file.lines.size(); ++i) {
      const auto& line = file.lines[i];
      reach = follow_conditional(file, line, reach, open);
      if (reach == Reach::never) continue;
      unit_[index].is_active[i] = true;
      if (is_one_of(line.directive, {"define", "undef"})) follow_definition(file, line, reach);
      const auto found = unit_[index].inclusions.find(i);
      if (found == unit_[index].inclusions.end() || found->second.file == nullptr) continue;
      const auto inclusion = found->second;  // the visit may move the unit's files
      visit(*inclusion.file, inclusion.path, reach, depth + 1);
    }
  }

  const Files& files_;
  const Compile& compile_;
  Macros macros_;
  TranslationUnit unit_;
  std::map<const SourceFile*, std::size_t> indices_;
  std::set<const SourceFile*> visited_;
};

}  // namespace

TranslationUnit read_translation_unit(const Files& files, const Compile& compile) {
  return Reader(files, compile).read();
}

std::optional<BundledLibrary> bundled_library_at(const Files& files, const std::string& path) {
  const auto file = path::normal(path);
  for (const auto landmark : kLandmarks) {
    const std::string name(before(landmark, "/"));
    const auto part = "/" + name + "/";
    for (auto at = file.find(part); at != std::string::npos; at = file.find(part, at + 1)) {
      const auto parent = file.substr(0, at);
      const auto sign = path::join(parent, landmark);
      if (files.exists(sign) && !files.is_installed(sign)) return BundledLibrary{name, parent};
    }
  }
  return std::nullopt;
}

Strings library_names() {
  Strings names;
  for (const auto landmark : kLandmarks) names.emplace_back(before(landmark, "/"));
  return names;
}

}  // namespace torchmend::port
