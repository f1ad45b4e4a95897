// Chooses an installed library for one that the linker or the loader does not find.

#include "repair/choosers.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// `name` is as after -l. If no file will do, the choice gets notes and advice.
std::optional<Library> pick_library(const Case& problem, const std::string& name, bool to_load,
                                    Choice& choice) {
  const auto cuda = problem.cuda();
  auto search = find_library(problem.machine, problem.plan, name, cuda ? cuda->major_part() : 0);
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
    choice.notes.push_back(
        formatted("turned down {}: {}", library.path,
                  library.problem.empty() ? "it is one of several versions" : library.problem));
  }
  choice.notes.push_back("looked in " + join(search.folders, ", "));
  if (is_cuda_library(bare) && cuda) {
    choice.advice = InstallLibrary{bare, cuda};
  } else if (is_driver_library(bare)) {
    choice.advice = to_load
                        ? "install NVIDIA's driver, or run on a machine that has it"
                        : "install NVIDIA's driver, or a CUDA toolkit with its lib64/stubs folder";
  } else if (!to_load) {
    choice.advice = InstallLibrary{bare};
  }
  return std::nullopt;
}

}  // namespace

Choice expose_library(const Case& problem) {
  auto& machine = problem.machine;
  const auto& diagnostic = problem.diagnostic();
  const auto& torch = machine.context.torch;
  const auto& requested = problem.tools.libraries;
  const auto name = std::find_if(requested.begin(), requested.end(), [&](const std::string& each) {
    return is_one_of(each, {diagnostic.subject, ":" + diagnostic.subject}) ||
           starts_with(each, ":lib" + diagnostic.subject + ".");
  });
  if (name == requested.end()) return {};
  Choice choice;
  if (is_one_of(diagnostic.subject, {"c10_cuda", "torch_cuda"}) && !torch.cuda) {
    choice.cause = diagnostic;
    choice.cause->code = Code::torch_without_cuda;
    choice.cause->message = formatted("torch {} was built without CUDA", torch.version);
    choice.cause->help.clear();
    return choice;
  }
  const auto library = pick_library(problem, *name, false, choice);
  // A damaged library is installed already, and installing it again would change nothing.
  if (diagnostic.code == Code::library_corrupt) choice.advice.reset();
  if (!library || has(problem.plan.relies_on, library->path)) return choice;
  const bool has_found_unfit =
      diagnostic.code == Code::library_corrupt || machine.system.exists(diagnostic.file);
  choice.fix = Fix{ExposeLibrary{*library, *name, has_found_unfit}};
  choice.fix->relies_on = {library->path};
  if (is_cuda_library(diagnostic.subject) && torch.cuda && library->cuda_major != 0 &&
      library->cuda_major != torch.cuda->major_part()) {
    choice.fix->grade = Grade::risky;
    choice.advice = InstallToolkit{*torch.cuda};
  }
  return choice;
}

Choice add_runtime_path(const Case& problem) {
  const auto& soname = problem.diagnostic().subject;
  if (problem.plan.first(StepKind::link) == nullptr) return {};
  if (soname.empty() || contains(soname, "/")) return {};
  Choice choice;
  if (const auto library = pick_library(problem, ":" + soname, true, choice)) {
    choice.advice = "link with -Wl,-rpath," + shell_quote(path::parent(library->path));
    choice.fix = Fix{MakeLoadable{*library}};
    choice.fix->relies_on = {library->path};
  }
  return choice;
}

}  // namespace torchmend
