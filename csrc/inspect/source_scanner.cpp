#include "inspect/source_scanner.hpp"

#include "diagnose/removed_apis.hpp"
#include "model/architecture.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// From this architecture on, the threads of a warp may diverge, and intrinsics need a mask.
constexpr int kFirstWithoutLockstep = 70;
constexpr int kFirstWithDoubleAtomics = 60;

void blame_bundled_library(const port::BundledLibrary& library, Diagnostic& diagnostic) {
  diagnostic.code = Code::dependency_version;
  diagnostic.subject = library.name;
  diagnostic.message = formatted(
      "the project's own copy of {} does not work with the installed tools", library.name);
  diagnostic.help = formatted("delete {}, and include the installed one as <{}/...>",
                              path::join(library.parent, library.name), library.name);
}

// An error inside a macro, or inside a macro's argument, may be reported at the macro's call.
bool is_named_in_error(const port::Use& use, const Diagnostic& diagnostic) {
  if (use.method != port::Method::edit || use.vendor != port::Vendor::torch) return false;
  const auto name = before(use.name, "(");
  const auto function = name.substr(name.rfind(':') + 1);
  const auto words = diagnostic.compilers_words();
  return contains(words, function) && contains_any(words, {"at::", "c10::", "torch::"});
}

}  // namespace

std::pair<std::string, int> Scan::location_of(const port::Use& use) const {
  const auto& file = *unit[use.file].file;
  const int line = file.tokens[use.token].line_number;
  // For load_inline, a copy is compiled whose first line names the file that torch wrote.
  if (starts_with(file.text, "#line 1 \"") && file[3].size() > 2) {
    return {std::string(file[3].substr(1, file[3].size() - 2)), line - 1};
  }
  return {path::normal(unit[use.file].path), line};
}

std::string Scan::place_of(const port::Use& use) const {
  const auto [file, line] = location_of(use);
  return formatted("{}:{}", file, line);
}

SourceScanner::SourceScanner(Machine& machine, const Plan& plan)
    : machine_(machine), directory_(plan.directory), toolkit_(toolkit_in_use(machine, plan)) {
  auto& system = machine.system;
  const auto& context = machine.context;
  Strings folders{context.torch.root, context.python.include, context.compat_headers,
                  toolkit_.include,   "/usr/include",         "/usr/local/include"};
  append(folders, machine.nvidia_wheels());
  for (const auto& name : port::library_names()) folders.push_back(installed_library(name));
  for (const auto& folder : folders) {
    if (!folder.empty()) append(installed_folders_, {folder, system.real_path(folder)});
  }
  files_.exists = [&system](const std::string& file) { return system.is_file(file); };
  files_.is_installed = [this](const std::string& file) {
    return path::is_under_any(path::normal(file), installed_folders_) ||
           path::is_under_any(machine_.system.real_path(file), installed_folders_);
  };
  files_.open = [this](const std::string& file) {
    const auto real = machine_.system.real_path(file);
    const auto [entry, is_new] = opened_.try_emplace(real);
    if (auto text = is_new ? machine_.system.read(real) : std::nullopt) {
      entry->second = std::make_unique<port::SourceFile>(real, std::move(*text));
    }
    return entry->second.get();
  };
}

std::string SourceScanner::installed_library(const std::string& name) const {
  for (const auto& parent : {path::join(toolkit_.include, "cccl"), toolkit_.include,
                             path::join(machine_.context.torch.root, "include")}) {
    auto folder = path::join(parent, name);
    if (path::is_absolute(folder) && machine_.system.is_directory(folder)) return folder;
  }
  return "";
}

port::Macros SourceScanner::macros_of(const Step& step) const {
  port::Macros macros;
  macros.knows_nothing = step.porting.takes_every_branch;
  for (const auto* name : {"__cplusplus", "__linux__", "__GNUC__", "TORCH_CHECK"}) {
    macros.define(name, {});
  }
  if (const auto torch = Version::parse(machine_.context.torch.version)) {
    macros.define("TORCH_VERSION_MAJOR", torch->major_part());
    macros.define("TORCH_VERSION_MINOR", torch->minor_part());
  }
  if (const auto& cuda = toolkit_.version) {
    for (const auto* name : {"CUDA_VERSION", "CUDART_VERSION"}) {
      macros.define(name, cuda->major_part() * 1000 + cuda->minor_part() * 10);
    }
    macros.define("__CUDACC_VER_MAJOR__", cuda->major_part());
    macros.define("__CUDACC_VER_MINOR__", cuda->minor_part());
  }
  macros.undefine("__CUDA_ARCH__");
  for (const auto* name : {"__CUDACC__", "__NVCC__"}) {
    step.runs_nvcc() ? macros.define(name, 1) : macros.undefine(name);
  }
  for (const auto& option : step.options()) {
    const std::string name(before(option.value, "="));
    if (option.name == "-U") macros.undefine(name);
    if (option.name != "-D") continue;
    macros.define(name, name == option.value ? 1 : leading_number(after(option.value, "=")));
  }
  return macros;
}

port::Compile SourceScanner::compile_of(const Step& step) const {
  const auto options = step.options();
  const auto absolute = [&](Strings paths) {
    for (auto& each : paths) each = path::join(directory_, each);
    return paths;
  };
  auto folders = values_of(options, {"-I"});
  append(folders, machine_.path_list("CPATH"));
  append(folders, values_of(options, {"-isystem"}));
  append(folders, machine_.path_list("CPLUS_INCLUDE_PATH"));
  if (!toolkit_.include.empty()) {
    append(folders, {toolkit_.include, path::join(toolkit_.include, "cccl")});
  }
  folders.erase(std::remove(folders.begin(), folders.end(), machine_.context.compat_headers),
                folders.end());
  port::Compile compile{path::join(directory_, step.source()),
                        {},
                        absolute(values_of(options, {"-iquote"})),
                        absolute(folders),
                        {macros_of(step)}};
  for (const auto& name : values_of(options, {"-include"})) {
    if (path::is_under_any(name, machine_.store.roots())) continue;
    const auto here = path::join(directory_, name);
    compile.forced_includes.push_back(machine_.system.is_file(here) ? here : name);
  }
  if (!step.runs_nvcc()) return compile;
  std::vector<port::Value> architectures;
  for (const auto& arch : archs_of(step.command)) add_once(architectures, arch.number * 10);
  if (architectures.empty()) architectures.emplace_back();
  for (const auto architecture : architectures) {
    compile.passes.push_back(compile.passes.front());
    compile.passes.back().define("__CUDA_ARCH__", architecture);
  }
  return compile;
}

Scan SourceScanner::scan(const Step& step) {
  const auto compile = compile_of(step);
  const auto& torch = machine_.context.torch;
  port::Installation installation{Version::parse(torch.version).value_or(Version{}),
                                  toolkit_.version.value_or(torch.cuda.value_or(Version{}))};
  installation.has_header = [&](const std::string& header) {
    return std::any_of(compile.folders.begin(), compile.folders.end(), [&](const auto& folder) {
      return files_.exists(path::join(folder, header));
    });
  };
  installation.reported = step.porting.reported;
  const auto archs = step.runs_nvcc() ? archs_of(step.command) : Archs{};
  if (!archs.empty() && archs.front().number >= kFirstWithDoubleAtomics) {
    installation.reported.emplace_back("atomicAdd(double)");
  }
  Scan result{port::read_translation_unit(files_, compile)};
  result.uses = port::find_uses(result.unit, installation);
  result.own_names = port::own_names(result.unit, installation);
  const bool has_lockstep =
      !step.runs_nvcc() || (!archs.empty() && archs.back().number < kFirstWithoutLockstep);
  const auto still_works = [&](const port::Use& use) {
    return has_lockstep && use.method == port::Method::risky_edit &&
           use.vendor == port::Vendor::cuda;
  };
  result.uses.erase(std::remove_if(result.uses.begin(), result.uses.end(), still_works),
                    result.uses.end());
  return result;
}

std::vector<port::BundledLibrary> SourceScanner::bundled_libraries(const Step& step,
                                                                   const Scan& scan) const {
  Strings paths;
  for (const auto& folder : values_of(step.options(), {"-I", "-isystem"})) {
    for (const auto& name : port::library_names()) {
      paths.push_back(path::join(path::join(directory_, folder), name + "/any.h"));
    }
  }
  for (const auto& entry : scan.unit) {
    for (const auto& [line, inclusion] : entry.inclusions) {
      if (entry.is_active[line] && inclusion.file == nullptr) paths.push_back(inclusion.path);
    }
  }
  std::vector<port::BundledLibrary> libraries;
  for (const auto& file : paths) {
    const auto library = port::bundled_library_at(files_, file);
    if (library && !installed_library(library->name).empty()) add_once(libraries, *library);
  }
  return libraries;
}

bool recognise_old_source(Machine& machine, const Plan& plan, const Step& step,
                          Diagnostic& diagnostic) {
  const bool is_vague =
      diagnostic.code == Code::source_error || diagnostic.code == Code::dependency_version;
  if (!step.compiles() || diagnostic.line == 0 ||
      (family_of(diagnostic.code) != Family::compile &&
       diagnostic.code != Code::cuda_header_missing)) {
    return false;
  }
  SourceScanner scanner(machine, plan);
  const auto file = path::join(
      plan.directory, diagnostic.is_in_library() ? diagnostic.trail.header.file : diagnostic.file);
  auto searching = step;
  searching.porting.takes_every_branch = true;  // the error proves that its line is compiled
  append(searching.porting.reported, port::overload_names());
  const auto scan = scanner.scan(searching);

  for (const auto& library : scanner.bundled_libraries(step, scan)) {
    const auto lies_in = [&](const std::string& name) {
      const auto installed = scanner.installed_library(name);
      return !installed.empty() &&
             path::is_under(machine.system.real_path(file), machine.system.real_path(installed));
    };
    const auto names =
        library.name == "pybind11" ? Strings{"pybind11"} : Strings{"cub", "thrust", "cuda"};
    const bool is_clash =
        path::is_under(path::normal(file), path::join(library.parent, library.name)) ||
        std::any_of(names.begin(), names.end(), lies_in) ||
        (contains(diagnostic.compilers_words(), "ambiguous") &&
         contains(diagnostic.compilers_words(), library.name));
    if (is_clash && !step.porting.replaces_bundled_libraries) {
      blame_bundled_library(library, diagnostic);
      return true;
    }
  }
  const auto real_file = machine.system.real_path(path::join(plan.directory, diagnostic.file));
  for (const auto& use : is_vague ? scan.uses : port::Uses{}) {
    const auto [use_file, line] = scan.location_of(use);
    const bool is_on_line =
        line == diagnostic.line && machine.system.real_path(use_file) == real_file;
    if (!is_on_line && !is_named_in_error(use, diagnostic)) continue;
    // Once a name has been given back, an error beside it is an ordinary mistake.
    const bool needs_proof =
        has(port::overload_names(), use.name) && !has(step.porting.reported, use.name);
    if (step.porting.is_applied && use.method != port::Method::unrepairable && !needs_proof)
      continue;
    if (needs_proof && !contains(diagnostic.compilers_words(), before(use.name, "("))) continue;
    describe_removal(use.name, use.vendor == port::Vendor::torch, diagnostic);
    return true;
  }
  return false;
}

}  // namespace torchmend
