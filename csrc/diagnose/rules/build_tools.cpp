// ninja, torch's own Python, and the environment that the tools need.
#include "diagnose/rules/rule.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kEdited = "torch's call of ninja was edited, so ninja compiled nothing";

// A version number where the build's output should start shows that torch's `ninja -v` was edited
// to `ninja --version`.
bool name_ninja_version(const Record& /*record*/, const Match& match, Clue& /*clue*/) {
  return leading_number(match.holes[0]) && contains(match.holes[0], ".");
}

// Torch itself runs `ninja --version` to check ninja. Only a call that also has -j is the edited
// build command.
bool is_broken_ninja(const Record& record, const Match& /*match*/, Clue& clue) {
  if (contains(record.line(), "`-j`")) return true;
  return clue.name(Code::ninja_not_found, "ninja", "the ninja on PATH does not run");
}

bool is_tool_output(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  return record.origin == "UnicodeDecodeError" &&
         !contains_any(record.preceding, {".read()", "readlines()", "json.load", "codecs.py"});
}

bool is_reading_sources(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  return contains(record.preceding, "hash_source_files");
}

// Python reads a file in the system's code page unless it is told otherwise.
bool is_reading_text(const Record& record, const Match& match, Clue& clue) {
  clue.diagnostic.help =
      "set the variable PYTHONUTF8=1, so that Python reads files as UTF-8, and run the same "
      "command again";
  return match.holes[0] != "utf-8" &&
         contains_any(record.preceding, {".read()", "readlines()", "read_text("}) &&
         contains_any(record.preceding, {"setup.py", "<string>", "_inductor", "hipify", "triton"});
}

bool is_in_cpp_extension(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  return contains(record.preceding, "cpp_extension.py");
}

bool is_ninja_command(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  return contains(record.line(), "`ninja`");
}

}  // namespace

Rules build_tool_rules() {
  return {
      {Code::ninja_not_found,
       "Ninja is required to load C++ extension|No module named `ninja`|"
       "due to ninja not being installed|unable to find a build program corresponding to `Ninja",
       "ninja", "ninja is not on PATH"},
      {Code::ninja_not_found, "returned non-zero exit status 127", "ninja",
       "the ninja on PATH does not run", is_ninja_command, Weight::consequence},
      {Code::ninja_not_found, "incompatible with build file ninja_required_version", "ninja",
       "the ninja on PATH is too old"},
      {Code::ninja_call_edited, "MAX_JOBS=N) 1.{w}|as the number of workers... 1.{w}", "1.{0}",
       kEdited, name_ninja_version, Weight::if_build_failed},
      {Code::ninja_call_edited, "Command `[`ninja`, `--version`", "--version", kEdited,
       is_broken_ninja},
      {Code::ninja_call_edited,
       "ninja: unrecognized option {w}|ninja: invalid option -- {w}|ninja: option {w} is ambiguous",
       "{0}", "torch's call of ninja was edited, and ninja does not know the option {0}"},
      {Code::msvc_environment, "VC environment is activated but DISTUTILS_USE_SDK is not set",
       "DISTUTILS_USE_SDK",
       "the Visual C++ environment is active, but DISTUTILS_USE_SDK is not set",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.severity = Severity::error;  // torch raises this UserWarning
         clue.diagnostic.help = "run `set DISTUTILS_USE_SDK=1` in the same prompt";
         return true;
       },
       Weight::also_as_warning},
      {Code::msvc_environment,
       "Could not set up the environment for Microsoft Visual Studio|"
       "Microsoft Visual Studio configuration file|Error executing cmd /u /c",
       "vcvars", "the Visual C++ environment could not be set up"},
      {Code::msvc_environment, "C1034: {w}", "{0}", "Visual C++ has no include path"},
      {Code::msvc_environment, "LNK1158", "rc.exe", "the Windows SDK's tools are not on PATH"},
      {Code::msvc_environment,
       "LNK1112|LNK4272|first parameter of allocation function must be of type|"
       "asm operand type size(8) does not match type/size implied by constraint `r`",
       "x86", "32-bit and 64-bit tools or files are mixed"},
      {Code::msvc_environment, "`cudafe++` died with status 0xC0000005", "cudafe++",
       "nvcc crashed, as it does with the 32-bit cl.exe or an unsupported one"},
      {Code::msvc_environment,
       "module `distutils` has no attribute `_msvccompiler`|"
       "cannot import name `_msvccompiler`|has no attribute `_get_vc_env`",
       "setuptools", "this setuptools no longer lets torch set up Visual C++",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.help =
             "run `pip install \"setuptools<74\"`, and build with --no-build-isolation";
         return true;
       },
       // A newer torch catches this error, which then stays in the traceback of a later one.
       Weight::last_resort},
      {Code::variable_invalid, "environment variable SOURCE_DATE_EPOCH", "SOURCE_DATE_EPOCH",
       "SOURCE_DATE_EPOCH is not a number of seconds"},
      {Code::argument_invalid, "{w} object has no attribute strip", "",
       "a list of flags or folders holds a {0}, where torch needs a string", is_in_cpp_extension},
      {Code::source_encoding, "{w} codec can't decode", "",
       "torch reads the sources as {0}, and one of them is not", is_reading_sources},
      {Code::source_encoding, "{w} codec can't decode", "",
       "the build reads a file as {0}, which it is not", is_reading_text},
      {Code::output_undecodable, "{w} codec can't decode", "{0}",
       "a tool's output is not valid {0}, which hides what it said", is_tool_output,
       Weight::consequence},
      {Code::output_undecodable, "decoding with {w} codec failed", "{0}",
       "a tool's output is not valid {0}, which hides what it said", nullptr, Weight::consequence},
  };
}

}  // namespace torchmend::logs
