#include "diagnose/text/names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "diagnose/name_list.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kLongestArguments = 24;
constexpr std::size_t kLongestLine = 200;
constexpr std::size_t kLongestSymbol = 512;
constexpr double kMostDemangledSize = 4e6;

// The index of the '>' that closes the '<' which `text` starts with.
std::size_t closing_bracket(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size() && text[at] != '`'; ++at) {
    if (text[at] == '<') ++depth;
    if (text[at] == '>' && --depth == 0) return at;
  }
  return std::string_view::npos;
}

// Estimates whether demangling would take too much memory.
// A back-reference ("S3_", "T_") can repeat all that came before it, so a short symbol can stand
// for gigabytes. Only template arguments and function types nest them, and each needs an 'E'.
bool may_explode(std::string_view symbol) {
  auto size = static_cast<double>(symbol.size());
  int references = 0;
  for (std::size_t at = 0; at < symbol.size(); ++at) {
    const auto rest = symbol.substr(at + 1, 3);
    const bool is_reference = (symbol[at] == 'S' || symbol[at] == 'T') && contains(rest, "_");
    if (is_reference) ++references;
    if (symbol[at] == 'D' && starts_with(rest, "p")) size *= 64;  // a pack repeats its pattern
    if (symbol[at] == 'M' && references > 0) size *= 2;           // a member pointer needs no 'E'
    if (symbol[at] != 'E') continue;
    size *= 1 + references;
    references = 0;
  }
  return size * (1 + references) > kMostDemangledSize;
}

}  // namespace

std::string_view base_name(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

std::string_view last_word(std::string_view text) {
  text = trim(text);
  return text.substr(text.rfind(' ') + 1);
}

std::string_view without_keywords(std::string_view type) {
  for (const std::string_view keyword : {"const ", "class ", "struct ", "::"}) {
    if (starts_with(type, keyword)) type.remove_prefix(keyword.size());
  }
  return type;
}

std::string shortened(std::string_view text) {
  std::string result;
  while (!text.empty() && result.size() <= kLongestLine) {
    const bool opens = text[0] == '<' && !result.empty() && is_identifier_char(result.back());
    const auto closing = opens ? closing_bracket(text) : std::string_view::npos;
    const bool folds = closing != std::string_view::npos && closing > kLongestArguments;
    result += folds ? "<...>" : text.substr(0, 1);
    text.remove_prefix(folds ? closing + 1 : 1);
  }
  if (text.empty()) return result;
  while (!result.empty() && static_cast<unsigned char>(result.back()) >= 0x80) result.pop_back();
  return result + "...";
}

std::string fitted(std::string_view text) {
  return text.size() <= kLongestLine ? std::string(text) : shortened(text);
}

std::string demangled(std::string_view symbol) {
  if (starts_with(symbol, "__Z")) symbol.remove_prefix(1);  // macOS
  std::string name(before(symbol, "@"));
  if (!starts_with(name, "_Z") || name.size() > kLongestSymbol || may_explode(name)) return name;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  return text ? text.get() : name;
}

std::string_view cuda_library_of(std::string_view symbol) {
  if (starts_with(symbol, "__imp_")) symbol = after(symbol, "__imp_");
  for (const std::string_view library : {"cublasLt", "cublas", "cusparse", "cusolver", "curand",
                                         "cufft", "cudnn", "nvrtc", "nccl"}) {
    if (starts_with(symbol, library)) return library;
  }
  const auto has_prefix = [&](std::string_view prefix) {
    const auto rest = symbol.substr(std::min(prefix.size(), symbol.size()));
    return starts_with(symbol, prefix) && !rest.empty() && rest[0] >= 'A' && rest[0] <= 'Z';
  };
  return has_prefix("cuda") || has_prefix("__cuda") ? "cudart" : has_prefix("cu") ? "cuda" : "";
}

bool is_msvc_flag(std::string_view word) {
  return is_listed(word,
                   "/O1 /O2 /Ox /Od /MD /MT /MP /EHsc /openmp* /std:* /arch:* /wd* /W3 /W4 /Zc:* "
                   "/Zi /Z7 /FS /fp:* /utf-8 /bigobj /permissive*");
}

bool is_script(std::string_view file) {
  return ends_with_any(file, {".py", ".txt", ".cmake"});
}

}  // namespace torchmend::logs
