// Symbols and libraries that are missing when a result is linked, loaded or called.
#include "diagnose/rules/rule.hpp"
#include "diagnose/text/names.hpp"
#include "diagnose/wanted_flags.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kExecutableStack =
    "glibc 2.41 and newer refuse such a library: use a newer release of its package, link it with "
    "-Wl,-z,noexecstack, or start Python with GLIBC_TUNABLES=glibc.rtld.execstack=2";
constexpr std::string_view kStaticTls =
    "have it loaded first: start Python with LD_PRELOAD={0}, or import its package before the "
    "others";
constexpr std::string_view kLoadedTwice =
    "the extension was loaded twice, or two packages hold the same one: start a new process or "
    "kernel, and keep one copy of the package; load() needs a new process after a change of the "
    "source";

// The qualified name in a demangled symbol, without its type or arguments.
std::string_view function_name(std::string_view symbol) {
  for (const std::string_view kind : {"typeinfo for ", "typeinfo name for ", "vtable for "}) {
    if (starts_with(symbol, kind)) return symbol.substr(kind.size());
  }
  int depth = 0;
  std::size_t begin = 0;
  for (std::size_t at = 0; at < symbol.size(); ++at) {
    if (symbol[at] == '<') ++depth;
    if (symbol[at] == '>') --depth;
    if (depth == 0 && symbol[at] == '(') break;
    if (depth == 0 && symbol[at] == ' ' && !ends_with(symbol.substr(0, at), "operator")) {
      begin = at + 1;
    }
  }
  return symbol.substr(begin);
}

bool is_from_torch(std::string_view symbol, std::string_view readable) {
  if (starts_with(readable, "_Z")) {  // cut short in the paste, or too long to demangle
    return contains_any(symbol.substr(0, 14), {"N2at", "NK2at", "N3c10", "NK3c10", "N4c10d",
                                               "N5torch", "NK5torch", "N6caffe2", "NK6caffe2"});
  }
  return starts_with_any(function_name(readable),
                         {"at::", "c10::", "c10d::", "torch::", "caffe2::", "THP", "aoti_torch_",
                          "pybind11::detail::type_caster<at::"});
}

bool is_from_recent_libstdcxx(std::string_view symbol, std::string_view readable) {
  // The string streams' default constructors came with gcc 9.
  if (starts_with(symbol, "_ZNSt") && contains(symbol, "stringstream")) {
    return ends_with(symbol, "C1Ev");
  }
  return starts_with_any(readable, {"std::__throw_", "std::__exception_ptr::",
                                    "__cxa_call_terminate", "std::ios_base_library_init",
                                    "std::__glibcxx_assert_fail", "std::_Sp_make_shared_tag::"});
}

bool judge_symbol(std::string_view symbol, bool is_at_load, Clue& clue) {
  const auto readable = demangled(symbol);
  if (contains_any(symbol, {"@GLIBC", "@CXXABI"}) && !is_at_load) return false;
  if (starts_with(symbol, "PyInit_")) {
    return clue.name(Code::module_init_missing, symbol, "the library does not define " + readable);
  }
  if (starts_with(symbol, kUnlinkedDeviceCode)) {
    name_missing_device_link(symbol, clue.diagnostic);
    return true;
  }
  if (is_at_load && is_from_torch(symbol, readable)) {
    return clue.name(Code::torch_abi_mismatch, symbol,
                     formatted("this torch does not define `{}`", readable));
  }
  if (is_at_load && is_from_recent_libstdcxx(symbol, readable)) {
    return clue.name(Code::libstdcxx_too_old, symbol,
                     formatted("the loaded libstdc++ does not define `{}`", readable));
  }
  const auto library = starts_with(symbol, "__nvJitLink") ? "nvJitLink" : cuda_library_of(symbol);
  if (!library.empty()) {
    clue.advise_for_linux(
        formatted("link the CUDA library that defines it, with -l{0} or libraries=['{0}']; if it "
                  "is linked, {1}",
                  library,
                  library == "cuda" ? "the driver is too old for this code"
                                    : "an older copy was loaded first, so use one CUDA version for "
                                      "torch, the build and LD_LIBRARY_PATH"));
  }
  if (starts_with_any(symbol, {"__gcov_", "llvm_gc"})) {
    clue.diagnostic.help = "add --coverage to the link flags";
  }
  if (contains_any(readable, {"data<long>", "data_ptr<long>"})) {
    clue.diagnostic.help = "write int64_t for long, which has 32 bits on Windows";
  }
  return clue.name(Code::undefined_symbol, symbol, formatted("nothing defines `{}`", readable));
}

bool name_loaded_symbol(const Record& record, const Match& match, Clue& clue) {
  if (!contains_any(record.origin, {"lld", "mold"})) {
    return judge_symbol(match.holes[0], true, clue);
  }
  // lld prints it demangled and without quotes.
  return judge_symbol(before(before(after(record.line(), "symbol: "), " >>>"), " referenced by"),
                      false, clue);
}

bool name_linked_symbol(const Record& /*record*/, const Match& match, Clue& clue) {
  return judge_symbol(match.holes[0], false, clue);
}

bool name_msvc_symbol(const Record& record, const Match& /*match*/, Clue& clue) {
  const auto message = before(after(record.message(), ": "), " referenced in");
  if (contains(message, "`")) {
    return judge_symbol(trim(before(after(record.from_message(), "`"), "`")), false, clue);
  }
  return !message.empty() && judge_symbol(last_word(message), false, clue);
}

// A bare name is a dependency that the loader searched for; a path is the file that was asked for.
bool judge_missing_object(const Record& record, const Match& match, Clue& clue) {
  // TensorFlow, which TensorBoard imports, tries optional libraries and goes on without them.
  if (contains(record.line(), "dlerror:") || ends_with(trim(record.preceding), "dlerror:")) {
    return false;
  }
  const auto path = match.holes[0];
  if (base_name(path) == path || contains(base_name(path), ".so.")) return true;
  clue.weight = Weight::consequence;
  return clue.name(Code::artifact_missing, path, match.fill("the build did not produce {0}"));
}

}  // namespace

Rules load_rules() {
  return {
      {Code::libstdcxx_too_old, "version GLIBCXX_{w} not found|version GLIBCXX_{w} not defined",
       "GLIBCXX_{0}", "the libstdc++ that was loaded lacks GLIBCXX_{0}"},
      {Code::libstdcxx_too_old, "version CXXABI_{w} not found|version CXXABI_{w} not defined",
       "CXXABI_{0}", "the libstdc++ that was loaded lacks CXXABI_{0}"},
      {Code::glibc_too_old, "version GLIBC_{w} not found|version GLIBC_{w} not defined",
       "GLIBC_{0}", "the library was built on a newer system, and needs glibc {0}"},
      {Code::runtime_library_not_found, "{w}: version {w} not found", "{0}",
       "the {0} that was loaded lacks the version {1}",
       [](const Record& /*record*/, const Match& match, Clue& /*clue*/) {
         return contains(match.holes[0], ".so") &&
                !starts_with_any(match.holes[1], {"GLIBC", "CXXABI"});
       }},
      {Code::undefined_symbol,
       "undefined symbol: {w}|undefined hidden symbol: {w}|Symbol not found: {w}|"
       "symbol not found in flat namespace {w}|"
       ": symbol {w} version {w} not defined in file|: symbol {w}, version {w} not defined in file",
       "", "", name_loaded_symbol, Weight::also_as_warning},
      {Code::undefined_symbol,
       "undefined reference to {w}|{w}, referenced from:|Unresolved extern function {w}", "", "",
       name_linked_symbol},
      {Code::undefined_symbol, "against undefined hidden symbol {w}", "", "", name_linked_symbol,
       Weight::consequence},
      {Code::undefined_symbol, "LNK2001|LNK2019", "", "", name_msvc_symbol},
      {Code::torch_abi_mismatch, "referenced unknown base type {w}", "{0}",
       "pybind11 does not know `{0}`: torch is not imported yet, or has another C++ ABI"},
      {Code::torch_abi_mismatch, "Python version mismatch: module was compiled for Python {w}",
       "Python {0}", "the extension was built for Python {0}"},
      {Code::runtime_library_not_found,
       "{w}: cannot open shared object file|Error loading shared library {w}: No such|"
       "{w} not found in the system path",
       "{0}", "the loader did not find {0}", judge_missing_object},
      {Code::runtime_library_not_found,
       "Library not loaded: {w}|loading {w} or one of its dependencies|"
       "Could not find module {w} (or one of its dependencies)",
       "{0}", "the loader could not load {0}, or a library that it needs"},
      {Code::runtime_library_not_found,
       "Could not locate {w}. Please make sure it is in your library path|failed to open {w}. Make "
       "sure that",
       "{0}", "the loader did not find {0}"},
      {Code::runtime_library_not_found, "{w}: cannot enable executable stack", "{0}",
       "{0} asks for an executable stack, which this system refuses", advise<kExecutableStack>},
      {Code::runtime_library_not_found, "{w}: cannot allocate memory in static TLS block", "{0}",
       "{0} was loaded too late to get its thread-local storage", advise<kStaticTls>},
      {Code::package_conflict,
       "generic_type: type {w} is already registered|Only a single TORCH_LIBRARY can be used to "
       "register the namespace {w}",
       "", "`{0}` was registered a second time", advise<kLoadedTwice>},
      {Code::artifact_missing, "dlopen({w}, 0x{w}): tried: {w} (no such file)", "{0}",
       "the build did not produce {0}",
       [](const Record& record, const Match& match, Clue& /*clue*/) {
         return contains(match.holes[0], "/") && !contains(record.text, "mach-o");
       },
       Weight::consequence},
      {Code::runtime_library_not_found, "OSError: [WinError 126]|OSError: [WinError 127]", "",
       "a DLL that the library needs is missing, or is of another version", nullptr,
       Weight::consequence},
      {Code::library_corrupt, "is not a valid Win32 application", "",
       "a DLL or program is damaged, or made for another processor"},
      {Code::runtime_library_not_found, "DLL load failed while importing {w}", "{0}",
       "a DLL that {0} needs is missing, or is of another version"},
      {Code::runtime_library_not_found, "DLL load failed", "",
       "a DLL that the module needs is missing, or is of another version"},
      {Code::torch_abi_mismatch, "OSError: Could not load this library: {w}", "",
       "torch could not load {0}, which most often was built for another torch or CUDA", nullptr,
       Weight::last_resort},
  };
}

}  // namespace torchmend::logs
