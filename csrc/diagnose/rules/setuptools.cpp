// What a setup.py prints when setuptools or another build tool is too old or too new for it.
#include "diagnose/rules/rule.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

// The rule's subject is the requirement that cures it.
bool advise_requirement(const Record& /*record*/, const Match& /*match*/, Clue& clue) {
  const auto requirement = clue.diagnostic.subject;
  clue.diagnostic.help = formatted("run `pip install -U \"{}\"`", requirement);
  clue.diagnostic.subject = requirement.substr(0, requirement.find_first_of("<>="));
  return true;
}

constexpr std::string_view kTooNew = "this setuptools has dropped something that the build uses";
constexpr std::string_view kTooOld = "this setuptools is too old for the project or this Python";
constexpr std::string_view kPackages =
    "name them in setup(), as in packages=[\"NAME\"], or packages=[] for an extension alone";
constexpr std::string_view kGit = "install git, and put it on PATH";
constexpr std::string_view kAio =
    "install its development package (apt: libaio-dev; conda: libaio)";
constexpr std::string_view kRust =
    "install a release that has a wheel for this Python, or install Rust to build this one";
constexpr std::string_view kCopy =
    "if it is a link to a folder, put a copy of that folder in its place; if it is missing, build "
    "from a whole checkout of the project";
constexpr std::string_view kDevelop =
    "run `pip install --no-build-isolation -e .` in place of `python setup.py develop`";

Rule cured_by(std::string_view requirement, std::string_view message, std::string_view patterns) {
  return {Code::build_dependency, patterns, requirement, message, advise_requirement};
}

}  // namespace

Rules setuptools_rules() {
  return {
      cured_by("setuptools<58", kTooNew, "use_2to3 is invalid"),
      cured_by("setuptools==59.5.0", kTooNew, "module `distutils` has no attribute `version`"),
      {Code::build_dependency,
       "Multiple top-level packages discovered in a flat|Multiple top-level modules discovered in "
       "a flat",
       "setuptools", "this setuptools does not guess which folders are the project's packages",
       advise<kPackages>},
      cured_by("setuptools<66", kTooNew,
               "`install_requires` must be a string or|`extras_require` must be a dictionary|"
               "packaging.version.InvalidVersion: Invalid version"),
      cured_by("setuptools<72", kTooNew, "No module named `setuptools.command.test`"),
      cured_by("setuptools<74", kTooNew, "No module named `distutils.msvccompiler`"),
      cured_by("setuptools<78", kTooNew, "Invalid dash-separated key"),
      cured_by("setuptools<80", kTooNew,
               "got an unexpected keyword argument `dry_run`|Compiler.__init__() takes from|"
               "No module named `setuptools.command.easy_install`"),
      cured_by("setuptools", "Python 3.12 has dropped distutils, which setuptools now provides",
               "No module named `distutils`"),
      cured_by("setuptools>=66.1", kTooOld, "has no attribute `ImpImporter`"),
      cured_by("setuptools>=64", kTooOld, "missing the `build_editable` hook"),
      cured_by("setuptools>=77", kTooOld, "`project.license` must be valid exactly by one"),
      cured_by("packaging>=24.2", "this `packaging` is too old for this setuptools",
               "unexpected keyword argument `strip_trailing_zero`|No module named "
               "`packaging.licenses`"),
      cured_by("Cython<3", "the project was written for Cython before version 3",
               "AttributeError: cython_sources|has no attribute `cython_sources`"),
      {Code::build_dependency, "Cannot find command `git`", "git", "the install needs git",
       advise<kGit>},
      {Code::build_dependency, "can't find Rust compiler", "rust", "the package is built with Rust",
       advise<kRust>},
      {Code::build_dependency, "Unable to JIT load the async_io op", "libaio",
       "DeepSpeed's async_io needs libaio", advise<kAio>},
      {Code::source_not_found, "can't copy {w}: doesn't exist or not a regular file", "{0}",
       "setuptools cannot copy {0}: it is missing, or is a folder or a link to one", advise<kCopy>},
      {Code::build_isolation, "`-e`, `.`, `--use-pep517`", "torch",
       "`setup.py develop` started an isolated build, which has no torch", advise<kDevelop>,
       Weight::consequence},
  };
}

}  // namespace torchmend::logs
