// Flags that are misspelled, badly split, or meant for another tool; and inputs that clash.
#include "diagnose/arch_features.hpp"
#include "diagnose/rules/rule.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kRelativeSources =
    "in setup.py, give the sources relative to its folder, and delete the .egg-info folder";
constexpr std::string_view kBadValue = "`{0}` is not a valid value for `{1}`";

bool is_from_a_compiler(const Record& record) {
  const auto tool = base_name(record.origin);
  return !contains_any(tool, {".py", "pip", "Error", "git", "conda:", "usage"});
}

bool judge_unknown_flag(const Record& record, const Match& match, Clue& clue) {
  const std::string flag(match.holes[0]);
  if (match.begin < record.message_begin) return false;  // the word before is the tool's name
  if (record.origin.empty() && record.tone != Tone::error && !starts_with(flag, "-")) return false;
  if (contains(flag, " ")) {
    clue.diagnostic.help = formatted("pass its parts as separate list items: \"{}\"",
                                     join(split(flag, " "), "\", \""));
    return clue.name(Code::flag_malformed, flag,
                     formatted("`{}` was passed as one argument", flag));
  }
  if (record.origin == "nvcc" && starts_with_any(flag, {"-f", "-W", "-m", "-pthread", "f", "W"})) {
    clue.diagnostic.help =
        formatted("pass it to the host compiler: -Xcompiler={}{}", flag[0] == '-' ? "" : "-", flag);
  }
  if (record.origin == "nvcc" && is_one_of(flag, {"--threads", "-threads", "-t"})) {
    clue.diagnostic.help =
        "this option came with CUDA 11.2: check that CUDA_HOME names the toolkit of torch's "
        "version, or remove it";
  }
  return is_from_a_compiler(record);
}

// nvcc takes every word that it does not know for an input file.
bool blame_stray_word(const Record& record, const Match& match, Clue& clue) {
  const auto& facts = record.command->facts();
  if (facts.has_empty_argument || contains(record.line(), "with ``")) {
    clue.diagnostic.help = "remove the empty string from the list of flags";
    return clue.name(Code::flag_malformed, "''", "nvcc was given an empty argument");
  }
  const auto flag = is_msvc_flag(match.holes[0]) ? match.holes[0] : facts.bare_msvc_flag;
  if (!flag.empty()) {
    clue.diagnostic.help =
        formatted("write -Xcompiler={0} in nvcc's flags, or give {0} to cl alone", flag);
    return clue.name(Code::flag_malformed, flag,
                     formatted("nvcc took `{}`, an option of MSVC, for an input file", flag));
  }
  if (facts.split_path.empty()) {
    clue.diagnostic.help =
        "look in the command for a word that is no option: an empty item, part of a path with a "
        "space, or for nvcc an option of MSVC such as /O2, which must be written -Xcompiler=/O2";
    return true;
  }
  return clue.name(Code::path_unsupported, facts.split_path,
                   formatted("the path {} was split at its space", facts.split_path));
}

// gcc names only the function. Its newer headers bear the name of their instruction set.
bool name_gcc_intrinsic(const Record& record, const Match& match, Clue& clue) {
  const auto name = last_word(before(match.holes[0], "("));
  const auto header = base_name(record.location.file);
  const bool tells = starts_with_any(header, {"avx", "fma", "f16c", "bmi"});
  return name_instruction_set(name, tells ? before(header, "intrin") : "", clue.diagnostic);
}

bool name_feature(const Record& /*record*/, const Match& match, Clue& clue) {
  return name_instruction_set(match.holes[0], match.holes[1], clue.diagnostic);
}

bool is_build_path(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  return contains_any(record.line(), {"ninja", "build", "temp"});
}

}  // namespace

Rules flag_rules() {
  return {
      {Code::flag_unsupported,
       "{w}: unknown option|Unknown option {w}|unrecognized command line option {w}|"
       "unrecognized command-line option {w}|unrecognized option {w}|unknown argument: {w}|"
       "unknown argument {w}|unsupported option {w}|unknown option: {w}|"
       "unrecognized debug output level {w}|unrecognised emulation mode: {w}|D8021 {}`{}`",
       "{0}", "the tool does not know the option `{0}`",
       [](const Record& record, const Match& match, Clue& clue) {
         if (match.holes[1].empty()) return judge_unknown_flag(record, match, clue);
         return clue.name(Code::flag_unsupported, match.holes[1],
                          match.fill("cl does not know the option `{1}`"));
       }},
      {Code::flag_unsupported,
       "bad value ({w}) for {w} switch|bad value {w} for {w} switch|unknown value {w} for {w}|"
       "unsupported argument {w} to option {w}|{w} is not defined for option {w}|"
       "invalid feature modifier {w} in {w}",
       "{0}", kBadValue},
      {Code::flag_unsupported,
       "unrecognized argument in option {w}|"
       "unable to disambiguate: {w}|unknown target CPU {w}|the clang compiler does not support {w}|"
       "invalid argument {w} not allowed with|D8016 {w}|{w}: no option `-W",
       "{0}", "the compiler cannot use `{0}` here"},
      {Code::instruction_set, "{w}: target specific option mismatch", "", "", name_gcc_intrinsic},
      {Code::instruction_set,
       "{w} requires target feature {w}|{w} needs target feature {w}|{w} needs isa option -m{w}",
       "", "", name_feature},
      {Code::source_unsupported,
       "{w}: linker input file unused because linking not done|{w}: `linker` input unused", "{0}",
       "the compiler does not take {0} for a source",
       [](const Record& /*record*/, const Match& match, Clue& /*clue*/) {
         return !starts_with(match.holes[0], "-") && !match.holes[0].empty();
       },
       Weight::if_build_failed},
      {Code::name_invalid, "error[name-invalid]", "", "the extension's name is no C++ identifier"},
      {Code::flag_malformed, "A single input file is required for a non-link phase", "",
       "nvcc took a stray word of its command for a second input file", blame_stray_word},
      {Code::flag_malformed, "Don't know what to do with {w}", "{0}",
       "nvcc took `{0}` for an input file", blame_stray_word},
      {Code::flag_malformed, "error: : linker input file not found|error: : No such file", "''",
       "the compiler was given an empty argument"},
      {Code::flag_malformed, "redefinition of argument {w}|redefinition of keyword {w}", "{0}",
       "nvcc was given `{0}` twice"},
      {Code::flag_malformed,
       "argument expected after {w}|missing argument to {w}|missing path after {w}|"
       "missing filename after {w}|argument to {w} is missing|D8004 {w}|"
       "fatal : Option {w}, missing",
       "{0}", "the option `{0}` has no value"},
      {Code::flag_malformed,
       "{w}: expected a number|{w} is not in `keyword=value` format|"
       "argument to {w} should be a non-negative integer|invalid integral value {w}",
       "{0}", "`{0}` does not have the form that its option needs"},
      {Code::flag_malformed, "macro names must be identifiers|no macro name given in", "-D",
       "a -D flag has no valid macro name",
       [](const Record& record, const Match& /*match*/, Clue& /*clue*/) {
         return contains(record.line(), "<command");
       }},
      {Code::flag_malformed, "cannot specify `-o` with `-c`|cannot specify -o when generating", "",
       "the compiler took a stray word of its command for a second input file", blame_stray_word},
      {Code::flag_malformed,
       "Syntax error: Unterminated quoted string|unexpected EOF while looking", "",
       "a flag or path holds a quote that is not closed"},
      {Code::duplicate_object, "multiple rules generate {w}|{w} is defined as an output multiple",
       "{0}", "two sources would be compiled to {0}"},
      {Code::path_unsupported,
       "bad $-escape|expected build command name|expected `:`, got|expected `=`, got|expected "
       "newline, got|"
       "ninja: error: build.ninja:{w}: lexing error|: unknown build rule",
       "build.ninja", "a path holds a character that torch does not escape for ninja"},
      {Code::path_unsupported, "Syntax error: `(` unexpected|syntax error near unexpected token `(",
       "(", "a path or flag holds a parenthesis that torch does not quote"},
      {Code::path_unsupported,
       "Filename longer than 260 characters|[WinError 206]|CreateProcess: The parameter is "
       "incorrect|File name too long|"
       "The filename or extension is too long|Cannot open compiler generated file: ``",
       "", "a path is longer than the system allows"},
      {Code::path_unsupported, ":\\Program` is not recognized", "",
       "a path under Program Files was split at its space"},
      {Code::path_unsupported, "setup script specifies an absolute path", "",
       "setuptools refuses an absolute path among the sources", advise<kRelativeSources>},
      {Code::path_unsupported, "codec can't encode character", "",
       "a path holds letters that the system's encoding lacks", is_build_path},
  };
}

}  // namespace torchmend::logs
