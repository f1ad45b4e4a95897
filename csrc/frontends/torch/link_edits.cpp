#include "frontends/torch/link_edits.hpp"

#include "repair/wording.hpp"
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
std::string make_loadable(const Case& problem, Plan& plan, const Library& library) {
  auto& link = plan.steps.back();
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

}  // namespace

Change edit(const Case& problem, Plan plan, const ExposeLibrary& fix) {
  auto& machine = problem.machine;
  // The linker gets a folder that holds only this library. Adding a whole conda lib/ would swap
  // libstdc++ too.
  const auto view = machine.store.view({{linked_name(fix), fix.library.path}});
  if (fix.must_come_first) {
    auto& words = plan.steps.back().command;
    const auto first_folder = std::find_if(words.begin(), words.end(), [](const Word& word) {
      return starts_with_any(word.text, {"-L", "@"});
    });
    words.insert(first_folder, literal("-L" + view));
  } else {
    const auto rest = value_of(machine.child_environment(plan.environment), "LIBRARY_PATH");
    plan.environment["LIBRARY_PATH"] = rest.empty() ? view : view + ":" + rest;
  }
  const auto loading = make_loadable(problem, plan, fix.library);
  return {plan, "linked " + fix.library.path + (loading.empty() ? "" : " and " + loading),
          lasting_link(fix, problem.diagnostic().code, !loading.empty())};
}

Change edit(const Case& problem, Plan plan, const MakeLoadable& fix) {
  const auto loading = make_loadable(problem, plan, fix.library);
  if (loading.empty()) return {};
  return {plan, formatted("found {} and {}", fix.library.path, loading),
          "link with -Wl,-rpath," + shell_quote(path::parent(fix.library.path))};
}

}  // namespace torchmend
