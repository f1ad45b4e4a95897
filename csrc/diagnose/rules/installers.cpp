// What a build under pip, uv or `build` prints when it lacks torch or another Python package.
#include "diagnose/rules/rule.hpp"
#include "model/build_modules.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

// A program that lacks a module prints the same words as a build, so the lines around them decide.
bool is_under_installer(const Record& record) {
  return contains_any(record.preceding,
                      {"build-env-", "builds-v", "build_meta", "run_setup", "_in_process.py",
                       "lines of output]", "build backend returned", "pip-setuptools-caller",
                       "/pip-install-", "/pip-req-build-"}) ||
         contains_any(record.text, {"[end of output]", "Backend subprocess exited", "hint: This",
                                    "hint: Build failures", "when getting requirements to build"});
}

bool name_dependency(std::string_view module, Clue& clue) {
  return clue.name(Code::build_dependency, module,
                   formatted("the build needs the Python module `{}`, and lacks it", module));
}

bool name_missing_module(const Record& record, const Match& match, Clue& clue) {
  const auto module = match.holes[0];
  const bool is_installer = is_under_installer(record);
  if (module == "torch" && is_installer) {
    return clue.name(Code::build_isolation, "torch", "the installer's build cannot import torch");
  }
  const bool is_build = is_installer || contains_any(record.preceding, {"setup.py\"", "setup.py`"});
  if (!is_build && module == "pkg_resources") {
    clue.diagnostic.help = "run `pip install \"setuptools<82\"`";
    return clue.name(Code::dependency_version, module,
                     "`pkg_resources` was removed from setuptools");
  }
  return is_build && (module == "torch" || build_module(module) != nullptr) &&
         name_dependency(module, clue);
}

bool name_any_module(const Record& /*record*/, const Match& match, Clue& clue) {
  clue.needs_installer = true;
  return !contains(match.holes[0], ".") && name_dependency(match.holes[0], clue);
}

bool name_hidden_torch(const Record& /*record*/, const Match& /*match*/, Clue& clue) {
  clue.needs_installer = true;
  return name_dependency("torch", clue);
}

bool name_missing_torchmend(const Record& record, const Match& /*match*/, Clue& clue) {
  clue.diagnostic.help = "name a folder that has a fitting wheel of torchmend with --find-links";
  constexpr std::string_view kOfBuild = "Failed to resolve requirements from";
  return contains(record.preceding, kOfBuild) || contains(record.line(), kOfBuild);
}

bool is_private_torch(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  const auto frame = after(record.preceding, "/pip-build-env-");
  return contains(before(frame, "\n"), "/torch/utils/");
}

}  // namespace

Rules installer_rules() {
  return {
      {Code::build_dependency, "No module named {w}", "", "", name_missing_module},
      {Code::build_dependency, "invalid command `bdist_wheel`", "", "",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         return name_dependency("wheel", clue);
       }},
      {Code::build_dependency,
       "Cannot import `setuptools.build_meta|since setuptools is not available", "", "",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         return name_dependency("setuptools", clue);
       }},
      {Code::build_dependency, "unknown file type `.pyx`", "", "",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         return name_dependency("Cython", clue);
       }},
      {Code::build_dependency, "cannot import name `packaging` from `pkg_resources`",
       "pkg_resources", "this setuptools has no `pkg_resources.packaging`",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.help = "run `pip install \"setuptools<70\"`";
         return true;
       }},
      {Code::build_dependency,
       "Because torchmend was not found|Because only torchmend|there is no version of torchmend|"
       "there are no versions of torchmend",
       "torchmend", "the build requires torchmend, and uv finds no release that fits",
       name_missing_torchmend},
      {Code::build_isolation, "The detected CUDA version ({w}) mismatches", "torch",
       "the build uses a torch that pip fetched for it alone, which does not fit CUDA {0}",
       is_private_torch},
      {Code::build_isolation,
       "Unable to pre-compile ops without torch|Please install PyTorch|Please install torch|"
       "name `torch` is not defined|requires PyTorch to be installed|torch is not "
       "installed|PyTorch is required to build",
       "", "", name_hidden_torch},
      {Code::wheel_download,
       "<urlopen error|HTTP Error 404|HTTP Error 403|Remote end closed connection|"
       "retrieval incomplete|error: [Errno 104]|error: [Errno 110]|read operation timed out",
       "", "the setup script could not download a prebuilt wheel", nullptr, Weight::consequence},
      {Code::wheel_download, "Invalid cross-device link", "",
       "the setup script could not move the wheel that it downloaded to another file system"},
  };
}

Rules module_rules() {
  return {{Code::build_dependency, "No module named {w}", "", "", name_any_module,
           Weight::consequence}};
}

}  // namespace torchmend::logs
