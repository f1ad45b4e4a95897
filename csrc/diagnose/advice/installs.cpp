// Advice on a build that an installer started, and that stopped before any compiler ran.
#include "diagnose/advice/advice.hpp"
#include "diagnose/advice/reinstall.hpp"
#include "diagnose/text/names.hpp"
#include "model/build_modules.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

// torchmend itself runs on Linux alone.
std::string or_torchmend(const LogFacts& facts) {
  return facts.platform == Platform::linux_or_unknown
             ? "; or put `torchmend run --` before the install command"
             : "";
}

std::string without_isolation(const LogFacts& facts) {
  const auto* pip = facts.installer == "uv"       ? "uv pip"
                    : facts.installer == "poetry" ? "poetry run pip"
                                                  : "pip";
  const auto* editable = facts.mentions("editable") ? "-e " : "";
  return formatted("`{} install --no-build-isolation {}{}`", pip, editable,
                   *editable == '\0' ? facts.package() : ".");
}

void advise_on_isolation(const LogFacts& facts, Clue& clue) {
  auto help = formatted("install torch first, then run {}", without_isolation(facts));
  if (facts.installer == "uv") {
    help += formatted(
        "; for `uv sync`, add `{} = [\"torch\"]` under "
        "[tool.uv.extra-build-dependencies]",
        facts.package());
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

void advise_on_module(const LogFacts& facts, Diagnostic& diagnostic) {
  const auto* known = build_module(diagnostic.subject);
  auto requirement = known == nullptr || known->requirement.empty()
                         ? diagnostic.subject
                         : std::string(known->requirement);
  if (diagnostic.subject == "skbuild") requirement = "scikit-build";
  if (diagnostic.subject == "yaml") requirement = "pyyaml";
  diagnostic.help = formatted(
      "run `pip install \"{}\"`{}, then {}{}", requirement,
      known == nullptr && requirement != "torch" ? " (the package's name may differ)" : "",
      without_isolation(facts), known == nullptr ? "" : or_torchmend(facts));
}

void advise_on_download(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto words = split(after(facts.text, "Guessing wheel URL:").substr(0, 600), " \n");
  const auto url = words.empty() ? "" : words.front();
  if (url.empty() && (facts.installer.empty() || !contains(lowercase(facts.text), "wheel"))) {
    diagnostic.code = Code::unknown;  // any program's download can fail
    return;
  }
  diagnostic.subject = url;
  const auto name = url.empty() ? facts.being_built : std::string(before(base_name(url), "-"));
  const auto variable = force_build_variable(distribution_of(name));
  const auto compile = variable.empty() ? "set the project's FORCE_BUILD variable to TRUE"
                                        : formatted("run `{}`", facts.setting(variable, "TRUE"));
  const auto wheel = url.empty() ? "the wheel's URL" : url;
  if (contains(clue.context, "cross-device")) {
    diagnostic.help = formatted(
        "the download worked: run `pip install {}`, or install again with --no-cache-dir, or with "
        "TMPDIR on the file system of pip's cache",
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
    advise_on_isolation(facts, clue);
    if (is_open) diagnostic.help = "install torch into this very environment first";
  } else if (diagnostic.code == Code::build_dependency && diagnostic.help.empty()) {
    advise_on_module(facts, diagnostic);
  } else if (diagnostic.code == Code::build_dependency && facts.mentions("build-env-")) {
    diagnostic.help += "; then " + without_isolation(facts);
  } else if (diagnostic.code == Code::wheel_download) {
    advise_on_download(facts, clue);
  } else if (diagnostic.code == Code::toolkit_not_found && facts.mentions("build-env-") &&
             diagnostic.help.empty()) {
    diagnostic.notes.push_back("pip built with a torch of its own, which may have no CUDA: use " +
                               without_isolation(facts));
  }
}

}  // namespace torchmend::logs
