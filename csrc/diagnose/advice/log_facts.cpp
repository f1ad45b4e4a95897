#include "diagnose/advice/log_facts.hpp"

#include "util/format.hpp"
#include "util/shell.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kHeadSize = std::size_t{16} << 10U;
constexpr std::size_t kTailSize = std::size_t{48} << 10U;

std::string_view leading(std::string_view text, std::string_view others) {
  std::size_t size = 0;
  while (size < text.size() && (is_identifier_char(text[size]) || has(others, text[size]))) ++size;
  text = text.substr(0, std::min<std::size_t>(size, 80));
  while (ends_with_any(text, {".", "-"})) text.remove_suffix(1);
  return text;
}

bool has_drive_path(std::string_view text) {
  for (auto at = text.find(':', 2); at != std::string_view::npos; at = text.find(':', at + 1)) {
    const auto rest = text.substr(at + 1, 3);
    const bool is_letter = is_alpha(text[at - 1]) && !is_identifier_char(text[at - 2]) &&
                           !has(std::string_view("/.%"), text[at - 2]);
    if (is_letter && starts_with_any(rest, {"\\", "/"}) && !starts_with(rest, "//")) return true;
  }
  return text.size() > 3 && is_alpha(text[0]) && starts_with_any(text.substr(1), {":\\", ":/"});
}

Platform platform_of(std::string_view text) {
  if (has_drive_path(text) || contains_any(text, {"WinError",
                                                  "DLL load",
                                                  "error C1",
                                                  "error C2",
                                                  "LNK1",
                                                  "LNK2",
                                                  "LNK4",
                                                  "win_amd64",
                                                  "Microsoft Visual",
                                                  "Visual Studio 1",
                                                  "cl.exe",
                                                  "vcvars",
                                                  "Compiler: cl ",
                                                  "status 0xC0",
                                                  "'where', 'cl'",
                                                  "\\site-packages\\",
                                                  "Windows not yet",
                                                  ".dll",
                                                  "error C3",
                                                  "error C4",
                                                  "error C7",
                                                  "D8021",
                                                  "D8016",
                                                  "win-amd64",
                                                  "amd64.pyd",
                                                  "nvcc.exe",
                                                  "is not recognized as",
                                                  "不是内部或外部命令",
                                                  "CreateProcess",
                                                  "version for cl:",
                                                  "MSVC/",
                                                  "Windows Long Path",
                                                  "than 260 char",
                                                  "'gbk' codec",
                                                  "'charmap' codec",
                                                  "Failed to find MSVC"})) {
    return Platform::windows;
  }
  const bool is_mac = contains_any(text, {"/Library/", ".dylib", "macosx", "darwin", "xcrun",
                                          "/opt/homebrew", " /Users/", "\"/Users/", "mach-o"});
  if (is_mac) return Platform::macos;
  const bool is_linux =
      contains_any(text, {"/lib/python", "/usr/", "/home/", "linux", ".so:", ".so."});
  return is_linux ? Platform::gnu_linux : Platform::unknown;
}

std::string installer_of(std::string_view text) {
  if (contains_any(text, {"originates from the build backend, and is likely not a problem with p"
                          "oetry",
                          "ChefBuildError", "PEP517 build of a dependency failed"})) {
    return "poetry";
  }
  if (contains_any(text, {"The build backend returned", "builds-v", "Build backend failed to"})) {
    return "uv";
  }
  const bool is_pip =
      contains_any(text, {"subprocess-exited-with-error", "Getting requirements to build",
                          "pip-build-env-", "metadata-generation-failed", "Failed building wheel",
                          "did not run successfully", "Command errored out with exit status",
                          "pip-install-", "pip-req-build-", "when getting requirements to build",
                          "[end of output]", "Installing build dependencies"});
  return is_pip ? "pip" : "";
}

std::string package_being_built(std::string_view text) {
  for (const std::string_view lead : {"Failed building wheel for ", "Failed to build `",
                                      "Failed to build '", "Building wheel for ", "Collecting "}) {
    const auto at = text.rfind(lead);
    if (at == std::string_view::npos) continue;
    const auto rest = text.substr(at + lead.size());
    const auto name = leading(rest, "-.");
    const bool is_url = starts_with_any(rest.substr(name.size()), {"+", ":", "/"});
    if (!name.empty() && !is_url && name != "torch") return std::string(name);
  }
  // pip unpacks a release into "pip-install-<random>/<name>_<hash>".
  const auto folder = after(text, "pip-install-");
  const auto name =
      leading(folder.substr(std::min(leading(folder, "").size() + 1, folder.size())), "-");
  return std::string(name.substr(0, name.rfind('_')));
}

// A project that was installed from a folder or a URL may share its name with a stranger's on the
// index. pip prints "Collecting NAME" with no "@ URL" or "from URL" after it only for the index's.
std::string requirement_for(std::string_view text, std::string_view package) {
  const auto normal = [](std::string_view name) { return replace_all(lowercase(name), "_", "-"); };
  constexpr std::string_view kLead = "Collecting ";
  for (text = after(text, kLead); !text.empty() && !package.empty(); text = after(text, kLead)) {
    const auto written = leading(text, "-.=<>!~,");
    const auto rest = trim(text.substr(written.size(), 8));
    const bool is_whole = text.size() == written.size() || is_space(text[written.size()]);
    if (normal(leading(text, "-.")) == normal(package) && is_whole &&
        !starts_with_any(rest, {"@", "from "})) {
      return std::string(written);
    }
  }
  return "";
}

// The first "torch" that a version follows, as in "torch==2.5.1" or "torch.__version__ = 2.5.1".
std::string torch_version(std::string_view lower) {
  for (auto at = lower.find("torch"); at != std::string_view::npos;
       at = lower.find("torch", ++at)) {
    const auto lead = lower.substr(0, at);
    if (at > 0 && is_identifier_char(lead.back()) && !ends_with(lead, "py")) continue;
    const auto rest = lower.substr(at + 5, 64);
    const auto gap = rest.substr(0, rest.find_first_not_of(" ._=:-version"));
    const auto version = leading(rest.substr(gap.size()), ".+");
    const bool is_wish =
        ends_with_any(lead, {"requires ", "requirement ", "for ", "collecting ", "install "});
    if (!gap.empty() && !is_wish && starts_with_any(version, {"1.", "2.", "3."})) {
      return std::string(version);
    }
  }
  return "";
}

std::optional<Version> version_after(std::string_view lower, Choices leads) {
  for (const auto lead : leads) {
    for (auto rest = after(lower, lead); !rest.empty(); rest = after(rest, lead)) {
      const auto version = Version::parse(rest.substr(0, 16));
      if (version && version->major_part() >= 8 && version->major_part() < 30) return version;
    }
  }
  return std::nullopt;
}

std::string python_version(std::string_view lower) {
  for (const std::string_view lead : {"python3.", "python3", "cpython-3", "-cp3"}) {
    for (auto rest = after(lower, lead); !rest.empty(); rest = after(rest, lead)) {
      if (const auto minor = leading_number(rest.substr(0, 2))) return formatted("3.{}", *minor);
    }
  }
  return "";
}

}  // namespace

void Excerpt::add(std::string_view piece) {
  const auto first = piece.substr(0, kHeadSize - head_.size());
  head_ += first;
  piece.remove_prefix(first.size());
  if (piece.size() >= kTailSize) tail_.clear();
  tail_ += piece.substr(piece.size() - std::min(piece.size(), kTailSize));
  if (tail_.size() > kTailSize) tail_.erase(0, tail_.size() - kTailSize);
}

std::string Excerpt::text() const {
  return head_ + tail_;
}

std::string LogFacts::guessed_wheel() const {
  const auto words = split(after(text, "Guessing wheel URL:").substr(0, 600), " \n");
  return words.empty() ? "" : words.front();
}

std::string LogFacts::setting(std::string_view name, std::string_view value) const {
  return is_windows() ? formatted("set {}={}", name, value)
                      : formatted("export {}={}", name, shell_quote(value));
}

LogFacts read_facts(std::string text, bool is_pasted) {
  const auto lower = lowercase(text);
  LogFacts facts;
  facts.is_pasted = is_pasted;
  facts.platform = platform_of(text);
  if (facts.platform == Platform::unknown && !is_pasted) facts.platform = Platform::gnu_linux;
  facts.installer = installer_of(text);
  if (!facts.installer.empty()) facts.being_built = package_being_built(text);
  facts.requirement = requirement_for(text, facts.being_built);
  facts.torch = torch_version(lower);
  facts.toolkit = version_after(lower, {"/cuda-", "cuda\\v", "cuda\\\\v", "cuda/v", "/cuda/",
                                        "compilation tools, release ", "/nvidia/cu"});
  facts.msvc = version_after(lower, {"msvc\\", "msvc\\\\", "msvc/"});
  facts.python = python_version(lower);
  facts.text = std::move(text);
  return facts;
}

std::string last_package_in(std::string_view text) {
  std::string last;
  for (text = after(text, "-packages"); !text.empty(); text = after(text, "-packages")) {
    const auto name =
        leading(text.substr(std::min(text.find_first_not_of("/\\"), text.size())), "");
    const bool is_path = starts_with_any(text, {"/", "\\"});
    if (is_path && !name.empty() && !is_one_of(name, {"torch", "pip", "setuptools", "nvidia"})) {
      last = name;
    }
  }
  return last;
}

std::string package_of_last_frame(std::string_view text) {
  const auto end = text.rfind(".py\",");
  if (end == std::string_view::npos) return "";
  text = text.substr(0, end);
  return last_package_in(text.substr(text.rfind('"') + 1));
}

}  // namespace torchmend::logs
