// The C++ standard in use is too old for the code, or too new for the compiler.
#include "diagnose/rules/rule.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

std::string_view year_in(const Match& match) {
  const auto word = match.holes[0];
  return (contains(word, "C++") ? after(word, "C++") : word).substr(0, 2);
}

bool is_year(const Record& /*record*/, const Match& match, Clue& clue) {
  const auto year = year_in(match);
  if (year.size() < 2 || !is_digit(year[0])) return false;
  clue.advise_for_linux(
      formatted("pass -std=c++{} or remove the older -std flag, for nvcc too", std::string(year)));
  return clue.name(Code::cxx_standard, "c++" + std::string(year),
                   formatted("this code needs C++{} or newer", std::string(year)));
}

// torch's headers give the same #error for an old flag and for a compiler that ignores a new one.
bool blame_flag_or_compiler(const Record& record, const Match& match, Clue& clue) {
  if (!is_year(record, match, clue)) return false;
  if (record.command->facts().standard >= leading_number(year_in(match)).value_or(0)) {
    clue.diagnostic.notes.emplace_back(
        "the command asks for that standard, so the compiler may be too old to provide it");
  }
  return true;
}

bool advise_newer_compiler(const Record& /*record*/, const Match& /*match*/, Clue& clue) {
  clue.diagnostic.help =
      "use a newer compiler or toolkit, or in a new environment an older torch that needs less";
  return true;
}

// No flag helps a gcc that does not know a standard which torch needs.
bool blame_old_gcc(const Record& record, const Match& match, Clue& clue) {
  const auto year = year_in(match);
  if (!is_one_of(year, {"11", "14", "17", "20"})) return advise_newer_compiler(record, match, clue);
  return clue.name(Code::compiler_too_old, year == "20" ? "gcc < 10" : "gcc < 5",
                   clue.diagnostic.message);
}

}  // namespace

Rules standard_rules() {
  return {
      {Code::cxx_standard,
       "{w} or later compatible compiler is required|You need {w} to compile PyTorch", "", "",
       blame_flag_or_compiler},
      {Code::cxx_standard,
       "requires at least C++{w}|requires C++{w} or|C++ versions less than C++{w} are not|"
       "only available with -std=c++{w}|requires compiler and library support for the ISO C++ "
       "20{w}|"
       "require at least /std:c++{w}|requires at least /std:c++{w}|"
       "requires compiler flag `/std:c++{w}|"
       "is a C++{w} extension|is a C++{w} feature|are a C++{w} extension",
       "", "", is_year},
      {Code::cxx_standard, "is only available from C++{w} onwards", "", "", is_year,
       Weight::also_as_note},
      {Code::cxx_standard, "{w} is not defined for option `std`", "{0}",
       "this nvcc does not know the standard {0}", advise_newer_compiler},
      {Code::cxx_standard,
       "unrecognized command line option -std=c++{w}|unrecognized command-line option -std=c++{w}|"
       "unrecognized command line option -std=gnu++{w}",
       "c++{0}", "this gcc does not know the standard c++{0}", blame_old_gcc},
      {Code::cxx_standard, "invalid value {w} in `-std=", "{0}",
       "this clang does not know the standard {0}", advise_newer_compiler},
      {Code::cxx_standard, "need `typename` before `decltype", "c++20",
       "this nvcc can read torch's headers only as C++20",
       [](const Record& record, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.help = "pass -std=c++20 to nvcc";
         return contains(record.location.file, "ATen");
       }},
  };
}

}  // namespace torchmend::logs
