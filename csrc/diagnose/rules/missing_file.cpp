#include "diagnose/rules/missing_file.hpp"

#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

bool is_compiler(std::string_view name) {
  name = name.substr(0, name.find_last_not_of("0123456789.-") + 1);
  return is_one_of(name, {"cc", "cl", "cc1plus", "icpx", "icx", "as", "ld", "link", "ccache"}) ||
         ends_with_any(name, {"gcc", "g++", "c++", "clang", "-cc", "-ld"});
}

bool has_foreign_letters(std::string_view path) {
  return std::any_of(path.begin(), path.end(),
                     [](char c) { return static_cast<unsigned char>(c) >= 0x80 || c == '?'; });
}

// A compiler that was given "/my files/op.cpp" without quotes misses both halves in turn.
std::string_view first_half_before(const Record& record) {
  const auto at = record.preceding.rfind("error: /");
  if (at == std::string_view::npos) return "";
  const auto message = after(record.preceding.substr(at), " ");
  const auto path = before(message, ": No such file");
  const bool is_previous = message.size() - path.size() < 40;
  return is_previous && path != message && !contains_any(base_name(path), {".", " "}) ? path : "";
}

bool explain_missing_source(const Record& record, std::string_view path, Clue& clue) {
  const std::string name(path);
  const auto& split_path = record.command->facts().split_path;
  if (!split_path.empty() && contains(split_path, path)) {
    return clue.name(Code::path_unsupported, split_path,
                     formatted("the path {} was split at its space", split_path));
  }
  if (const auto half = first_half_before(record); !half.empty() && path[0] != '/') {
    const auto whole = std::string(half) + " " + name;
    return clue.name(Code::path_unsupported, whole,
                     formatted("the path {} was split at its space", whole));
  }
  if (is_msvc_flag(path)) {
    clue.diagnostic.help =
        "pass MSVC's options only on Windows; gcc's are -O2 for /O2, -fopenmp for /openmp and "
        "-std= for /std:";
    return clue.name(Code::flag_unsupported, path, formatted("`{}` is an option of MSVC", name));
  }
  // Windows' ninja reads its file in another encoding than torch writes it in.
  if (record.origin == "ninja" && has_drive(path) && has_foreign_letters(path)) {
    return clue.name(Code::path_unsupported, path, "ninja misread the letters in " + name);
  }
  const bool is_source =
      ends_with_any(path, {".cu", ".cpp", ".cc", ".cxx", ".c", ".hip", ".mm", ".sycl"});
  const bool is_piece = !contains(base_name(path), ".") && contains(path, "/");
  if (is_piece &&
      (record.origin == "ninja" || (is_compiler(base_name(record.origin)) && path[0] != '/'))) {
    return clue.name(Code::path_unsupported, path,
                     formatted("{} looks like a piece of a path that was split at a space", name));
  }
  if (!is_source && record.origin != "ninja") return false;
  if (contains(path, "pip-install-")) clue.diagnostic.help = kForIncompleteRelease;
  return clue.name(Code::source_not_found, path, formatted("the source {} does not exist", name));
}

bool explain_missing_object(std::string_view path, Clue& clue) {
  clue.weight = Weight::consequence;
  const std::string name(base_name(path));
  // setuptools links only after ninja has reported success.
  if (contains(path, "temp.")) {
    clue.diagnostic.help =
        "see whether torch's cpp_extension.py still runs ['ninja', '-v']. If that was changed to "
        "--version, undo the edit. Then delete `build`, build again, and read the first error";
    return clue.name(Code::ninja_call_edited, path,
                     formatted("ninja reported success without compiling {}", name));
  }
  return clue.name(Code::artifact_missing, path, "the build did not produce " + name);
}

bool name_file(const Record& record, const Match& match, Clue& clue) {
  // An error with a line number is about a missing header. source/compile_error.cpp recognises
  // those by their shape, in any language.
  return record.location.line == 0 && explain_missing_file(record, match.holes[0], clue);
}

bool name_missing_program(const Record& /*record*/, const Match& match, Clue& clue) {
  return explain_missing_program(match.holes[0], clue);
}

}  // namespace

std::string_view bare_library_name(std::string_view file_name) {
  if (ends_with_any(file_name, {".o", ".obj"})) return file_name;
  if (starts_with(file_name, "lib") && !ends_with(file_name, ".lib")) file_name.remove_prefix(3);
  return contains(file_name, ".so") ? before(file_name, ".so")
                                    : file_name.substr(0, file_name.rfind('.'));
}

bool explain_missing_program(std::string_view program, Clue& clue) {
  auto name = base_name(program);
  if (ends_with(name, ".exe")) name.remove_suffix(4);
  const auto message = formatted("{} was not found", std::string(program));
  if (is_one_of(name, {"nvcc", "hipcc", "cicc", "ptxas", "cudafe++", "fatbinary", "nvlink"})) {
    if (contains(program, ":/") && !has_drive(program)) {
      clue.diagnostic.help = "set CUDA_HOME to one folder; it is not a list like PATH";
    } else if (contains_any(program, {"bin/bin/", "nvcc/bin/"})) {
      clue.diagnostic.help = "set CUDA_HOME to the folder above bin";
    }
    return clue.name(Code::toolkit_not_found, program, message);
  }
  if (name == "ninja") return clue.name(Code::ninja_not_found, "ninja", message);
  if (name == "rc") return clue.name(Code::msvc_environment, "rc.exe", message);
  return is_compiler(name) && clue.name(Code::compiler_not_found, program, message);
}

bool explain_missing_library(std::string_view name, Clue& clue) {
  if (starts_with(name, ":")) name = bare_library_name(name.substr(1));
  const auto message = formatted("the linker did not find the library {}", std::string(name));
  if (is_one_of(name, {"c10_cuda", "torch_cuda", "c10_hip", "torch_hip"})) {
    return clue.name(Code::torch_without_cuda, name, message + ", which a CPU-only torch lacks");
  }
  if (is_one_of(lowercase(name), {"kernel32", "msvcrt", "msvcprt", "libcmt", "libcpmt", "ucrt",
                                  "libucrt", "oldnames", "vcruntime", "user32", "advapi32"})) {
    return clue.name(Code::msvc_environment, name, message);
  }
  // Importing DeepSpeed tries these, and goes on without them.
  if (name == "aio" || name == "cufile") clue.weight = Weight::consequence;
  if (name == "cuda") {
    clue.advise_for_linux("add the toolkit's lib64/stubs folder to LIBRARY_PATH, for linking only");
  }
  return clue.name(Code::library_not_found, name, message);
}

bool explain_missing_file(const Record& record, std::string_view path, Clue& clue) {
  const auto name = base_name(path);
  if (name.empty()) return false;
  if (explain_missing_program(path, clue)) return true;
  const bool is_of_libc =
      starts_with_any(name, {"libpthread", "libc.so", "libc_nonshared", "libm.so", "libmvec",
                             "ld-linux", "crt1.o", "crti.o"});
  if (is_of_libc) {
    return clue.name(
        Code::linker_incompatible, path,
        formatted("the linker looks for the C library in the wrong place: {}", std::string(path)));
  }
  // link.exe takes the rest of a path that was split at "Program Files" for an object.
  if (starts_with_any(path, {"Files\\", "Files/"})) {
    return clue.name(Code::path_unsupported, path,
                     "a path under Program Files was split at its space");
  }
  if (ends_with_any(name, {".o", ".obj", ".o.d"})) return explain_missing_object(path, clue);
  if (name == "lock" || name == "build.ninja") {
    clue.weight = Weight::consequence;
    return clue.name(Code::artifact_missing, path, "the build folder is missing, or was deleted");
  }
  if (ends_with_any(name, {".so", ".a", ".lib", ".dylib"}) || contains(name, ".so.")) {
    if (ends_with(record.origin, "Error")) {
      clue.weight = Weight::consequence;
      return clue.name(Code::artifact_missing, path, std::string(path) + " does not exist");
    }
    if (name != path) clue.diagnostic.file = path;
    return explain_missing_library(bare_library_name(name), clue);
  }
  return explain_missing_source(record, path, clue);
}

Rules missing_file_rules() {
  return {
      {Code::source_not_found,
       "No such file or directory: {w}|{w}: No such file or directory|"
       "{w} failed: No such file or directory|{w}, needed by {w}, missing and no known rule|"
       "{w}: linker input file not found|"
       "Cannot open source file: {w}",
       "", "", name_file},
      {Code::compiler_not_found,
       "{w}: not found|{w}: command not found|command not found: {w}|{w}: Not a directory|"
       "Not a directory: {w}|{w} failed: None|"
       "Command {w} not found",
       "", "", name_missing_program},
      {Code::compiler_not_found, "CreateProcess failed", "", "ninja could not start the compiler",
       nullptr, Weight::consequence},
  };
}

}  // namespace torchmend::logs
