// Repairs for a library that the linker or the loader does not find, but that is installed.

#include "toolchain/libraries.hpp"
#include "repair/repairs.hpp"
#include "toolchain/advice.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/private_toolchains.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// A folder that will be there for as long as the extension is.
bool is_lasting(Machine& machine, const std::string& folder) {
  const auto real = machine.system.real_path(folder);
  if (contains_any(folder, {":", "$", "pip-build-env", "/builds-v0/"})) return false;
  if (path::is_under(real, machine.system.real_path(machine.context.python.prefix))) return true;
  auto temporary = machine.store.roots();
  append(temporary, {"/tmp", "/var/tmp", "/dev/shm", machine.context.variable("TMPDIR")});
  return !path::is_under_any(real, temporary);
}

// Lets the loader find `library` with no LD_LIBRARY_PATH; gives the words for the notice.
std::string make_loadable(const Case& problem, Plan& plan, Step& link, const Library& library) {
  auto& machine = problem.machine;
  const auto folder = path::parent(library.path);
  if (library.soname.empty() || library.is_stub || has(system_library_folders(), folder)) return "";
  // What is built must run without a private toolchain. Its only library is CUDA's runtime, which
  // torch has loaded already.
  if (private_toolchain_of(machine, folder) != nullptr) return "";
  const bool has_soname = machine.system.exists(path::join(folder, library.soname));
  // An rpath applies only to the extension's direct dependencies. If it is set already and has not
  // helped, another library needs this one, so it is preloaded instead.
  if (has_soname && is_lasting(machine, folder) &&
      !has(values_of(link.options(), {"-Xlinker"}), folder)) {
    link.add({"-Xlinker", "-rpath", "-Xlinker", folder});
    return "recorded its folder in the rpath";
  }
  if (!problem.request.is_jit || problem.request.is_executable || has(plan.preload, library.path)) {
    return "";
  }
  plan.preload.push_back(library.path);
  return "loaded it ahead of the extension";
}

std::optional<Library> pick_library(const Case& problem, const std::string& name, bool to_load) {
  auto& machine = problem.machine;
  auto& diagnostic = problem.diagnostic();
  const auto cuda = cuda_of_build(machine, problem.plan);
  auto search = find_library(machine, problem.plan, name, cuda ? cuda->major_part() : 0);
  const auto bare = starts_with(name, ":") ? std::string(before(after(name, "lib"), ".")) : name;
  Strings sonames;
  for (auto& library : search.candidates) {
    if (to_load && library.is_stub) library.problem = "it is a stub, for linking alone";
    if (library.problem.empty() && !library.soname.empty()) add_once(sonames, library.soname);
  }
  for (const auto& library : search.candidates) {
    // With several versions installed, nothing shows which one matches the headers.
    const bool is_ambiguous =
        sonames.size() > 1 && !is_cuda_library(bare) && !ends_with(library.path, ".so");
    if (library.problem.empty() && !is_ambiguous) return library;
    diagnostic.notes.push_back(
        formatted("turned down {}: {}", library.path,
                  library.problem.empty() ? "it is one of several versions" : library.problem));
  }
  diagnostic.notes.push_back("looked in " + join(search.folders, ", "));
  if (is_cuda_library(bare) && cuda) {
    diagnostic.help = advise_cuda_library(machine, bare, *cuda);
  } else if (is_driver_library(bare)) {
    diagnostic.help =
        to_load ? "install NVIDIA's driver, or run on a machine that has it"
                : "install NVIDIA's driver, or a CUDA toolkit with its lib64/stubs folder";
  } else if (!to_load) {
    diagnostic.help = advise_library(machine, bare);
  }
  return std::nullopt;
}

std::string lasting_link(const Library& library, const std::string& name,
                         const std::string& wanted_file, bool needs_rpath) {
  const auto folder = path::parent(library.path);
  if (path::name(library.path) == wanted_file) {
    return prepending("LIBRARY_PATH", folder) +
           (needs_rpath ? "; " + prepending("LD_RUN_PATH", folder) : "");
  }
  return formatted("install the library's development package, or replace -l{} by {}{}", name,
                   shell_quote(library.path),
                   needs_rpath ? " -Wl,-rpath," + shell_quote(folder) : "");
}

// LIBRARY_PATH is searched after the system's folders and every -L, so it cannot outrank them.
std::string lasting_precedence(const Library& library, const std::string& name,
                               const std::string& wanted_file, bool needs_rpath) {
  const auto folder = shell_quote(path::parent(library.path));
  const auto rpath = needs_rpath ? " -Wl,-rpath," + folder : "";
  if (path::name(library.path) == wanted_file) {
    return formatted("start the link flags with -L{}{}", folder, rpath);
  }
  return formatted(
      "install CUDA {}'s development files for -l{}, or start the link flags with {}{}",
      library.cuda_major, name, shell_quote(library.path), rpath);
}

Step* link_step(Plan& plan) {
  return plan.steps.back().links() ? &plan.steps.back() : nullptr;
}

}  // namespace

MaybeRemedy expose_library(const Case& problem) {
  auto& machine = problem.machine;
  auto& diagnostic = problem.diagnostic();
  const auto& torch = machine.context.torch;
  auto plan = problem.plan;
  auto* link = link_step(plan);
  if (link == nullptr) return std::nullopt;
  if (is_one_of(diagnostic.subject, {"c10_cuda", "torch_cuda"}) && !torch.cuda) {
    diagnostic.code = Code::torch_without_cuda;
    diagnostic.message = formatted("torch {} was built without CUDA", torch.version);
    diagnostic.help.clear();
    return std::nullopt;
  }
  const auto requested = values_of(flat_options(machine, plan, *link), {"-l"});
  const auto name = std::find_if(requested.begin(), requested.end(), [&](const std::string& each) {
    return is_one_of(each, {diagnostic.subject, ":" + diagnostic.subject}) ||
           starts_with(each, ":lib" + diagnostic.subject + ".");
  });
  if (name == requested.end()) return std::nullopt;
  const auto library = pick_library(problem, *name, false);
  if (!library || has(plan.relies_on, library->path)) return std::nullopt;

  // The linker gets a folder that holds only this library. Adding a whole conda lib/ would swap
  // libstdc++ too.
  const auto names = library_file_names(*name);
  const auto file_name = library->soname.empty() ? names.back() : names.front();
  const auto view = machine.store.view({{file_name, library->path}});
  const bool is_shadowed = machine.system.exists(diagnostic.file);
  if (diagnostic.code == Code::library_corrupt || is_shadowed) {
    auto& words = link->command;
    const auto first_folder = std::find_if(words.begin(), words.end(), [](const Word& word) {
      return starts_with_any(word.text, {"-L", "@"});
    });
    words.insert(first_folder, literal("-L" + view));  // ahead of the unfit one
  } else {
    const auto rest = value_of(machine.child_environment(plan.environment), "LIBRARY_PATH");
    plan.environment["LIBRARY_PATH"] = rest.empty() ? view : view + ":" + rest;
  }
  plan.relies_on.push_back(library->path);
  const auto loading = make_loadable(problem, plan, *link, *library);
  const auto fix = diagnostic.code == Code::library_corrupt
                       ? "reinstall the package that the damaged file belongs to"
                   : is_shadowed ? lasting_precedence(*library, *name, file_name, !loading.empty())
                                 : lasting_link(*library, *name, file_name, !loading.empty());
  const bool mixes_cuda = is_cuda_library(diagnostic.subject) && torch.cuda &&
                          library->cuda_major != 0 &&
                          library->cuda_major != torch.cuda->major_part();
  if (mixes_cuda) diagnostic.help = advise_toolkit(machine, *torch.cuda);
  return remedy_for(problem, plan,
                    "linked " + library->path + (loading.empty() ? "" : " and " + loading), fix,
                    mixes_cuda ? Grade::risky : Grade::safe);
}

MaybeRemedy add_runtime_path(const Case& problem) {
  auto plan = problem.plan;
  auto* link = link_step(plan);
  const auto soname = problem.diagnostic().subject;
  if (link == nullptr || soname.empty() || contains(soname, "/")) return std::nullopt;
  const auto library = pick_library(problem, ":" + soname, true);
  const auto change = library ? make_loadable(problem, plan, *link, *library) : "";
  if (change.empty()) return std::nullopt;
  add_once(plan.relies_on, library->path);
  return remedy_for(problem, plan, formatted("found {} and {}", library->path, change),
                    "link with -Wl,-rpath," + shell_quote(path::parent(library->path)));
}

}  // namespace torchmend
