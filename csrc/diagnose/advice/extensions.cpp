// Advice on a package whose compiled part is absent, or failed to load without a word.
#include "diagnose/advice/advice.hpp"
#include "diagnose/advice/reinstall.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr const char* kBuildIt =
    "with CUDA_HOME set, run `pip install --no-build-isolation -e .` in the folder of its "
    "setup.py, which may be a subfolder or submodule of the project";

// True if the traceback or the message shows the package's Python files in site-packages.
bool is_installed(const Clue& clue, std::string_view module) {
  return contains(module, ".") && last_package_in(clue.context) == before(module, ".");
}

std::string advise_on_absent_module(const LogFacts& facts, const Clue& clue) {
  const auto& module = clue.diagnostic.subject;
  const auto package = distribution_of(module);
  if (package == "torch") {
    return "this torch was made for another Python, or its source folder hides it: run from "
           "another folder, or install torch in a new environment";
  }
  if (package == "mmcv") return advise_known_package(package, facts.torch);
  if (facts.can_rebuild()) {
    return advise_rebuild("") + "; if that finds nothing, run from outside the source folder";
  }
  if (package == "apex" || !force_build_variable(package).empty())
    return advise_replacement(facts, package);
  if (is_installed(clue, module)) {
    return formatted(
        "the installed `{}` has no compiled part for this Python, and may be another project of "
        "that name: uninstall it, and install the project's own wheel for this torch, CUDA and "
        "Python; or, {}",
        before(module, "."), kBuildIt);
  }
  return formatted(
      "build the project's extension: {}. If it is installed already, run from outside the source "
      "folder, which hides it. Do not install the module's name from an index",
      kBuildIt);
}

}  // namespace

void advise_on_extension(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  if (diagnostic.code != Code::artifact_missing || !diagnostic.help.empty()) return;
  if (contains_any(clue.context, {"No module named", "cannot import name"}) &&
      !contains_any(diagnostic.subject, {"/", "\\"}) &&
      !facts.mentions("_import_module_from_library")) {
    diagnostic.help = advise_on_absent_module(facts, clue);
  } else if (facts.is_pasted &&
             facts.mentions_any({"torch_extensions", "_import_module_from_library"})) {
    diagnostic.help =
        "torch hides the build's error when it tries a second time: set TORCH_EXTENSIONS_DIR to a "
        "new folder, run again in one new process, and read the first error of that build";
  }
}

}  // namespace torchmend::logs
