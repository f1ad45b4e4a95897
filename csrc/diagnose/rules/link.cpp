// What ld, gold, lld, Apple's ld and link.exe say about libraries.
#include "diagnose/rules/missing_file.hpp"
#include "diagnose/rules/rule.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kNoRelax = "add -Wl,--no-relax to the link flags";
constexpr std::string_view kNoConstants = "pass -Xptxas=--disable-optimizer-constants to nvcc";

bool name_library(const Record& /*record*/, const Match& match, Clue& clue) {
  return explain_missing_library(match.holes[0], clue);
}

bool name_linker_input(const Record& record, const Match& match, Clue& clue) {
  return explain_missing_file(record, match.holes[0], clue);
}

// link.exe prints the name last, in quotes or not, in every language.
bool name_msvc_input(const Record& record, const Match& /*match*/, Clue& clue) {
  const bool is_wrapped = ends_with(record.message(), " file");
  const auto message = is_wrapped ? record.from_message() : record.message();
  if (!contains(message, "`")) return explain_missing_file(record, last_word(message), clue);
  const auto name = before(after(message, "`"), "`");
  if (!ends_with_any(name, {".pyd", ".dll", ".exe"})) {
    return explain_missing_file(record, name, clue);
  }
  return clue.name(Code::permission_denied, name,
                   formatted("cannot write {}, which may be in use", std::string(name)));
}

bool name_corrupt_file(const Record& record, const Match& match, Clue& clue) {
  auto lead = record.line().substr(0, match.begin);
  if (!contains_any(lead, {".so", ".a", ".o", ".lib", ".dylib"})) lead = record.line();
  const auto words = split(replace_all(lead, "ld:", " "), " `");
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    const auto name = before(base_name(*word), ":");
    if (!contains(name, ".so") && !ends_with_any(name, {".a", ".o", ".obj", ".lib", ".dylib"})) {
      continue;
    }
    clue.diagnostic.file = word->substr(0, word->size() - base_name(*word).size() + name.size());
    clue.diagnostic.line = clue.diagnostic.column = 0;
    if (ends_with_any(name, {".o", ".obj"})) clue.diagnostic.help = "delete it and build again";
    // conda's old linker takes what it cannot parse for a damaged file.
    if (contains(record.origin, "compiler_compat") && contains(record.line(), "format not")) {
      return clue.name(Code::linker_incompatible, "compiler_compat",
                       formatted("conda's linker cannot read {}", std::string(name)));
    }
    return clue.name(
        Code::library_corrupt, bare_library_name(name),
        formatted("{} is damaged, or no library for this machine", clue.diagnostic.file));
  }
  return false;
}

bool name_system_symbol(const Record& /*record*/, const Match& match, Clue& /*clue*/) {
  return starts_with_any(match.holes[0], {"C_", "CXX_"});
}

}  // namespace

Rules link_rules() {
  return {
      {Code::library_not_found,
       "cannot find -l{w}|unable to find library -l{w}|library not found for -l{w}|"
       "ld: library {w} not found|library not found: {w}|ld: framework not found {w}|"
       "ld: framework {w} not found",
       "", "", name_library},
      {Code::library_not_found, "cannot read spec file `libgomp.spec`|libgomp.spec: No such file",
       "gomp", "this gcc was installed without OpenMP"},
      {Code::library_not_found, "LNK1104|LNK1181", "", "", name_msvc_input},
      {Code::linker_incompatible,
       "unknown type [0x13] section {w}|unable to initialize decompress status for section {w}|"
       "unable to get decompressed section {w}|unrecognized relocation ({w})|"
       "unsupported relocation type {w}|unsupported reloc {w}|DWARF error: can't find {w} section",
       "{0}", "the linker is too old for the files that it was given ({0})"},
      {Code::linker_incompatible,
       "plugin needed to handle lto object|error loading plugin|bytecode stream in file|"
       "unsupported tapi file type|LTO version {w} instead of the expected",
       "plugin", "the linker does not match the compiler that made its input"},
      {Code::linker_incompatible, "@GLIB{w}", "GLIB{0}",
       "the linker uses older system libraries than its inputs need (GLIB{0})",
       [](const Record& record, const Match& match, Clue& clue) {
         return (contains(record.line(), "undefined") || ends_with(trim(record.preceding), " to") ||
                 contains(record.line(), "to `")) &&
                name_system_symbol(record, match, clue);
       }},
      {Code::linker_incompatible, "recompile with -fPIC|recompile object files with -fPIC", "-fPIC",
       "an input was compiled without -fPIC, so it cannot go into a shared library",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.help = "rebuild that object or static library with -fPIC";
         return true;
       }},
      {Code::linker_incompatible, "relocation truncated to fit: {w}|relocation {w} out of range",
       "{0}", "the library is too large for the linker's reach",
       [](const Record& /*record*/, const Match& match, Clue& clue) {
         // On Arm, no larger code model works with -fPIC.
         clue.diagnostic.help = formatted(
             "with CUDA code, build for fewer architectures or pass -Xfatbin=-compress-all; for "
             "large static arrays, {}",
             starts_with(match.holes[0], "R_AARCH64") ? "allocate the memory at run time"
                                                      : "compile with -mcmodel=medium");
         return true;
       }},
      {Code::flag_missing, "relink with --no-relax", "-Wl,--no-relax",
       "the linker cannot shorten an address in so large a library", advise<kNoRelax>},
      {Code::flag_missing, "please recompile with -Xptxas --disable-optimizer-constants",
       "-Xptxas=--disable-optimizer-constants", "a kernel has too many compiler-made constants",
       advise<kNoConstants>},
      {Code::library_corrupt,
       "file not recognized|file format not recognized|file truncated|file too short|"
       "invalid ELF header|not an object or archive|: file is empty|file in wrong format|"
       "section header table goes past the end|wrong ELF class|unknown file type|malformed archive|"
       "archive has no index|: unexpected EOF|: unknown directive|is incompatible with elf|"
       "ELF load command|: bad ELF magic|LNK1107|LNK1136|but is an incompatible architecture",
       "", "", name_corrupt_file},
      {Code::library_not_found,
       "cannot find {w}|error: cannot open {w}|nvlink fatal : Could not open input file {w}", "",
       "", name_linker_input},
      {Code::source_error,
       "multiple definition of {w}|duplicate symbol: {w}|duplicate symbol {w}|LNK2005: {w}", "{0}",
       "`{0}` is defined in more than one file",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.help = "define it in one source file, or mark it inline in its header";
         return true;
       }},
  };
}

}  // namespace torchmend::logs
