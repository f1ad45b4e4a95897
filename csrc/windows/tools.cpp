#include "windows/tools.hpp"

#include "diagnose/advice/advice.hpp"
#include "sys/windows/files.hpp"
#include "util/format.hpp"

namespace torchmend::windows {
namespace {

constexpr std::string_view kNoCompiler = "it has no C++ tools for x64";

// Toolset 14.44 defines _MSC_VER as 1944.
std::int64_t msc_ver_of(const Version& toolset) {
  return (toolset.major_part() + 5) * 100 + toolset.minor_part();
}

// It is in the path: ...\MSVC\14.44.35207\bin\Hostx64\x64\cl.exe
std::string toolset_of(const std::string& cl) {
  const auto folder = std::string(before(after(lowercase(cl), R"(\msvc\)"), "\\"));
  return Version::parse(folder) ? folder : "";
}

// Outside a prompt, torch has setuptools run vcvarsall.bat of the newest Visual Studio with C++.
std::vector<Candidate> find_compilers(const Sightings& seen) {
  std::vector<Candidate> compilers;
  const auto active = toolset_of(seen.cl_on_path);
  bool has_choice = seen.is_in_prompt;
  if (seen.is_in_prompt && !seen.cl_on_path.empty()) {
    compilers.push_back(
        {formatted("{} ({})", active.empty() ? "cl" : "MSVC " + active, seen.cl_on_path),
         seen.cl_on_path, active, true, "this prompt has it on PATH"});
  }
  for (const auto& studio : seen.studios) {
    const auto tools = studio.path + R"(\VC\Tools\MSVC\)";
    const auto usual =
        files::read(studio.path + R"(\VC\Auxiliary\Build\Microsoft.VCToolsVersion.default.txt)");
    bool has_compiler = false;
    for (const auto& toolset : files::list(tools)) {
      const auto cl = tools + toolset + R"(\bin\Hostx64\x64\cl.exe)";
      if (!files::exists(cl)) continue;
      has_compiler = true;
      if (seen.is_in_prompt && lowercase(cl) == lowercase(seen.cl_on_path)) continue;
      const bool is_chosen = !has_choice && toolset == trim(usual);
      compilers.push_back({formatted("MSVC {} ({})", toolset, studio.title), cl, toolset, is_chosen,
                           is_chosen ? "the default of the newest Visual Studio" : "not needed"});
    }
    if (!has_compiler) {
      compilers.push_back({studio.title, studio.path, "", false, std::string(kNoCompiler)});
    }
    has_choice = has_choice || has_compiler;
  }
  return compilers;
}

std::optional<Version> toolkit_version(const std::string& root) {
  const auto header = files::read(root + R"(\include\cuda_runtime_api.h)");
  const auto number = static_cast<int>(
      leading_number(trim(after(header, "#define CUDART_VERSION")).substr(0, 6)).value_or(0));
  if (number == 0) return std::nullopt;
  return Version{{number / 1000, number % 1000 / 10}};
}

class Surveyor {
 public:
  explicit Surveyor(const Sightings& seen) : seen_(seen) {
    facts_.platform = logs::Platform::windows;
    facts_.python = seen.python_version;
  }

  Survey take() {
    check_compilers();
    check_python();
    for (const auto& folder : seen_.toolkits) add_toolkit(folder);
    if (!seen_.torch_cuda.empty() && !seen_.has_cuda_home) {
      object(Code::toolkit_not_found, "torch finds no CUDA toolkit", "CUDA_HOME");
    }
    advise_another_toolkit();
    return survey_;
  }

 private:
  void object(Code code, std::string message, std::string subject) {
    logs::Clue clue{{code, std::move(message), std::move(subject)}};
    logs::advise_for_windows(facts_, clue);
    if (clue.diagnostic.help.empty()) clue.diagnostic.help = default_help(code);
    survey_.obstacles.push_back(clue.diagnostic);
  }

  void check_compilers() {
    survey_.compilers = find_compilers(seen_);
    const auto has = [&](const auto& holds) {
      return std::any_of(survey_.compilers.begin(), survey_.compilers.end(), holds);
    };
    for (const auto& each : survey_.compilers) {
      if (each.is_chosen) facts_.msvc = Version::parse(each.version);
    }
    if (has([](const Candidate& each) { return each.is_chosen; })) return;
    if (!seen_.is_in_prompt && has([](const Candidate& each) { return !each.version.empty(); }))
      return;
    object(Code::compiler_not_found,
           seen_.is_in_prompt ? "this prompt has no cl.exe on PATH"
                              : "no installation of Visual C++ was found",
           "cl");
  }

  void check_python() {
    const auto find = [&](const std::string& folder, const std::string& name) {
      auto file = formatted(R"({}\{}\{})", seen_.python_prefix, folder, name);
      if (files::exists(file)) return file;
      object(Code::python_header_missing, formatted("this Python has no {}", file), name);
      return std::string();
    };
    survey_.python_header = find("include", "Python.h");
    survey_.python_library =
        find("libs", formatted("python{}.lib", replace_all(seen_.python_version, ".", "")));
  }

  void add_toolkit(const Folder& folder) {
    const auto version = toolkit_version(folder.path);
    const auto wanted = Version::parse(seen_.torch_cuda);
    const bool is_found = seen_.has_cuda_home && survey_.toolkits.empty();
    Diagnostic flaw;
    if (!files::exists(folder.path + R"(\bin\nvcc.exe)")) {
      flaw = {Code::toolkit_not_found, R"(it has no bin\nvcc.exe)", folder.path};
    } else if (!version) {
      flaw = {Code::cuda_header_missing, "it has no runtime headers", "cuda_runtime_api.h"};
    } else if (wanted && wanted->major_part() != version->major_part()) {
      flaw = {Code::toolkit_mismatch, formatted("torch was built with CUDA {}", wanted->text()),
              formatted("{} vs {}", version->text(), wanted->text())};
    }
    const bool fits = flaw.message.empty();
    const auto text = version ? version->text() : "";
    Candidate tool{formatted("{} at {} ({})", version ? "CUDA " + text : "a folder", folder.path,
                             folder.title),
                   folder.path, text, is_found && wanted, fits ? "not needed" : flaw.message};
    if (fits && !wanted) tool.reason = "this torch has no CUDA";
    if (fits && wanted && fitting_.empty()) fitting_ = folder.path;
    if (tool.is_chosen) {
      tool.reason = fits ? "torch finds it" : "torch finds it, though " + flaw.message;
      facts_.toolkit = version;
      if (fits) {
        check_host_compiler(folder.path);
      } else {
        object(flaw.code, formatted("torch uses {}, but {}", tool.label, flaw.message),
               flaw.subject);
      }
    }
    survey_.toolkits.push_back(tool);
  }

  // The header has a line such as "#if _MSC_VER < 1920 || _MSC_VER >= 1950".
  void check_host_compiler(const std::string& toolkit) {
    const auto header = files::read(toolkit + R"(\include\crt\host_config.h)");
    const auto range = before(after(header, "#if _MSC_VER < "), "\n");
    const auto oldest = leading_number(range);
    const auto refused = leading_number(after(range, "_MSC_VER >= "));
    if (!facts_.msvc || !oldest || !refused) return;
    const auto number = msc_ver_of(*facts_.msvc);
    if (number >= *oldest && number < *refused) return;
    object(number < *oldest ? Code::compiler_too_old : Code::compiler_too_new,
           formatted("this nvcc does not support MSVC {}", facts_.msvc->text()), "MSVC");
  }

  void advise_another_toolkit() {
    for (auto& each : survey_.obstacles) {
      const bool is_of_toolkit = each.code == Code::toolkit_not_found ||
                                 each.code == Code::toolkit_mismatch ||
                                 each.code == Code::cuda_header_missing;
      if (is_of_toolkit && !fitting_.empty()) {
        each.help = formatted("run `set \"CUDA_HOME={}\"` before the build", fitting_);
      }
    }
  }

  const Sightings& seen_;
  logs::LogFacts facts_;
  std::string fitting_;  // the first toolkit that suits torch
  Survey survey_;
};

}  // namespace

Survey survey(const Sightings& seen) {
  return Surveyor(seen).take();
}

}  // namespace torchmend::windows
