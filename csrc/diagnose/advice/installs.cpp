// Advice on a build that an installer started, and that stopped before any compiler ran.
#include "diagnose/advice/advice.hpp"
#include "diagnose/advice/reinstall.hpp"
#include "diagnose/name_list.hpp"
#include "diagnose/text/names.hpp"
#include "model/build_modules.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

std::string or_torchmend(const LogFacts& facts) {
  return facts.may_be_linux() ? "; or put `torchmend run --` before the install command" : "";
}

std::string pip_of(const LogFacts& facts) {
  return facts.installer == "uv"       ? "uv pip"
         : facts.installer == "poetry" ? "poetry run pip"
                                       : "pip";
}

std::string without_isolation(const LogFacts& facts) {
  if (facts.requirement.empty()) {
    return formatted(
        "install the same package, folder or URL with `{} install --no-build-isolation`",
        pip_of(facts));
  }
  const auto* quote = contains_any(facts.requirement, {"<", ">", "!"}) ? "\"" : "";
  return formatted("run `{0} install --no-build-isolation {1}{2}{1}`", pip_of(facts), quote,
                   facts.requirement);
}

void advise_on_isolation(const LogFacts& facts, Clue& clue) {
  auto help = formatted(
      "an isolated build cannot see your torch: with torch, setuptools and wheel installed, {}",
      without_isolation(facts));
  if (facts.installer == "uv") {
    help +=
        formatted("; for `uv sync`, set `no-build-isolation-package = [\"{}\"]` under [tool.uv]",
                  facts.being_built.empty() ? "PACKAGE" : facts.being_built);
  }
  clue.diagnostic.help = help + or_torchmend(facts);
}

// The rule sees only the nearest lines, and the installer's own may stand far from them.
void settle_missing_module(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto module = diagnostic.subject;
  if (facts.installer.empty()) {
    diagnostic.code = Code::unknown;
  } else if (module == "torch") {
    clue.name(Code::build_isolation, module, "the installer's build cannot import torch");
  }
}

// What to install for a module; "" if it is not well known.
std::string requirement_of(const std::string& module) {
  static const std::pair<std::string_view, std::string_view> renamed[] = {
      {"pkg_resources", "setuptools<82"}, {"skbuild", "scikit-build"}, {"yaml", "pyyaml"},
      {"cpuinfo", "py-cpuinfo"},          {"PIL", "pillow"},           {"git", "GitPython"},
      {"mesonpy", "meson-python"},        {"cv2", "opencv-python"}};
  for (const auto& [name, requirement] : renamed) {
    if (name == module) return std::string(requirement);
  }
  if (const auto* known = build_module(module)) return std::string(known->requirement);
  const bool is_own_name = is_listed(
      module,
      "cffi cmake editables einops hatchling nanobind pandas pip pytest requests scikit_build_core "
      "scipy setuptools_rust setuptools_scm six toml tomli tqdm");
  return is_own_name ? module : "";
}

void advise_on_module(const LogFacts& facts, Diagnostic& diagnostic) {
  const auto& module = diagnostic.subject;
  const auto requirement = requirement_of(module);
  if (module == "torch") {
    diagnostic.help = "install torch into this very environment, then " + without_isolation(facts);
  } else if (!requirement.empty()) {
    diagnostic.help = formatted("run `{} install \"{}\"`, then {}{}", pip_of(facts), requirement,
                                without_isolation(facts),
                                build_module(module) == nullptr ? "" : or_torchmend(facts));
  } else if (is_one_of(module, {"torchvision", "torchaudio"})) {
    diagnostic.help = formatted("run {}; then {}", install_beside_torch(module, facts.torch),
                                without_isolation(facts));
  } else {
    diagnostic.help = formatted(
        "do not install `{0}` by that name, which may be a stranger's on the index. If it is the "
        "project's own folder, build from a full checkout, and start setup.py with `import os, "
        "sys; sys.path.insert(0, os.getcwd())`{1}. Otherwise install it as the project's "
        "instructions say, and add --no-build-isolation",
        module,
        facts.is_windows() ? ", as an embedded Python's ._pth file keeps that folder off the path"
                           : "");
  }
}

// The rule has advised a release of a build tool, which an isolated build would not see.
void advise_on_pin(const LogFacts& facts, Diagnostic& diagnostic) {
  auto& help = diagnostic.help;
  if (!contains(help, "`pip install")) return;
  // setuptools before 66.1 does not start on Python 3.12.
  const auto limit =
      leading_number(after(help, contains(help, "setuptools<") ? "setuptools<" : "setuptools=="));
  if (limit && *limit <= 66) {
    help += facts.has_python_from(12) ? "" : " (not on Python 3.12 or newer)";
    if (facts.has_python_from(12)) {
      help =
          "the setuptools that accepts this does not run on Python 3.12 or newer: use a newer "
          "release of the project, or an environment with Python 3.11, and there " +
          help;
    }
  }
  if (facts.mentions_any(
          {"build-env-", "builds-v", "Installing build dep", "etting requirements to"})) {
    help += "; then " + without_isolation(facts);
  }
}

void advise_on_download(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto url = facts.guessed_wheel();
  // A script takes a prebuilt wheel in place of building. At other times it fetches sources or
  // tools.
  const bool is_other_time =
      facts.mentions_any({"get_requires_for_build", "prepare_metadata_for_build",
                          "egg_info did not run", "running build"});
  const bool is_install = !facts.installer.empty() && contains(lowercase(facts.text), "wheel");
  if (url.empty() && (is_other_time || !is_install)) {
    diagnostic.code = Code::unknown;  // any program's download can fail
    return;
  }
  diagnostic.subject = url;
  const auto name = url.empty() ? facts.being_built : std::string(before(base_name(url), "-"));
  const auto variable = force_build_variable(distribution_of(name));
  const auto compile = variable.empty() ? "set the project's FORCE_BUILD variable to TRUE"
                                        : formatted("run `{}`", facts.setting(variable, "TRUE"));
  const auto wheel = url.empty() ? "WHEEL_URL" : url;
  if (contains(clue.context, "cross-device")) {
    diagnostic.help = formatted(
        "the download worked: run `pip install --no-deps {}`, or install again with "
        "--no-cache-dir, or with TMPDIR on the file system of pip's cache",
        wheel);
  } else if (contains(clue.context, "Error 404")) {
    diagnostic.help = formatted(
        "no wheel exists for this torch, CUDA and Python: {} to compile it, or use versions that "
        "the project's releases list",
        compile);
  } else {
    diagnostic.help =
        formatted("download {} in another way, and `pip install` the file; or {} to compile it",
                  wheel, compile);
  }
}

}  // namespace

void advise_on_install(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  if (clue.needs_installer) settle_missing_module(facts, clue);
  if (diagnostic.code == Code::build_isolation) {
    // Without isolation, a build that lacks torch shows that it is not installed.
    const bool is_open = facts.mentions("install --no-build-isolation") &&
                         !facts.mentions("build-env-") && !facts.mentions("builds-v") &&
                         !facts.mentions("Installing build dependencies");
    if (diagnostic.help.empty()) advise_on_isolation(facts, clue);
    if (is_open) diagnostic.help = "install torch into this very environment first";
  } else if (diagnostic.code == Code::build_dependency && diagnostic.help.empty()) {
    advise_on_module(facts, diagnostic);
  } else if (diagnostic.code == Code::build_dependency) {
    advise_on_pin(facts, diagnostic);
  } else if (diagnostic.code == Code::wheel_download) {
    advise_on_download(facts, clue);
  } else if (diagnostic.code == Code::toolkit_not_found && facts.mentions("build-env-") &&
             diagnostic.help.empty()) {
    diagnostic.notes.push_back("pip built with a torch of its own, which may have no CUDA: " +
                               without_isolation(facts));
  }
}

}  // namespace torchmend::logs
