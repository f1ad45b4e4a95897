// Advice on errors in a source that most likely compiles elsewhere: it was written for gcc, or for
// another torch. People paste the logs of other people's projects, so this is for pasted logs.
#include "diagnose/advice/advice.hpp"
#include "diagnose/name_list.hpp"
#include "diagnose/removed_python.hpp"
#include "diagnose/source/libraries.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

struct Habit {
  std::string_view names;    // the unknown name, or MSVC's number
  std::string_view phrases;  // or words of the message, with | between them
  std::string_view edit;
};

constexpr Habit kHabitsOfGcc[] = {
    {"uint ushort ulong u_int* u_char", "",
     "write unsigned int, unsigned short or uint64_t for uint, ushort or ulong"},
    {"ssize_t", "", "write std::ptrdiff_t for ssize_t"},
    {"M_PI* M_E M_SQRT* M_LOG* M_LN* M_1_PI M_2_*", "",
     "define _USE_MATH_DEFINES before any #include, or in the flags of cl and nvcc"},
    {"and or not xor", "identifier 'and'|identifier 'or'|identifier 'not'",
     "write &&, || and ! for and, or and not, or pass /permissive- to cl and "
     "-Xcompiler=/permissive- to nvcc"},
    {"__int128* __uint128_t", "128-bit", "use two 64-bit integers for a 128-bit one"},
    {"__builtin_*", "",
     "call MSVC's intrinsic, or the function of <bit>, in place of gcc's builtin"},
    {"__attribute__ __restrict__ __PRETTY_FUNCTION__", "__attribute__",
     "write alignas(N), __restrict and __FUNCSIG__, and leave other attributes out"},
    {"__asm__ __volatile__", "", "write asm volatile for __asm__ __volatile__"},
    {"C2131 C2466 C3863", "expression must have a constant value",
     "write std::vector for an array whose size is not a constant; declare a constant that a "
     "lambda uses `static constexpr`"},
    {"C2975 C3493 C2326", "",
     "declare the constants that the lambda uses, such as those of a BOOL_SWITCH macro, `static "
     "constexpr`; or pass /Zc:lambda to cl"},
    {"C2121", "\"#\" not expected here",
     "move each #if and #ifndef out of the macro's arguments, or pass /Zc:preprocessor to cl and "
     "-Xcompiler=/Zc:preprocessor to nvcc"},
    {"C2589", "", "define NOMINMAX in the flags, as windows.h makes macros of min and max"},
    {"C2397 C2398", "", "add a static_cast to the value in braces, and write int64_t for long"},
    {"C4576", "", "write T{...} for the C literal (T){...}"},
    {"C2719", "",
     "take /Zc:__cplusplus out of the flags, or pass the over-aligned type by pointer"},
    {"C2001 C4819", "",
     "pass /utf-8 to cl and -Xcompiler=/utf-8 to nvcc, if the source has letters outside ASCII"},
    {"", "(\"__ceilf\")|(\"__floorf\")|(\"__roundf\")|(\"__truncf\")|(\"__copysignf\")",
     "in device code, write ceilf, floorf and roundf for ceil, floor and round of a float"},
    {"", "(\"isnan<|(\"isinf<|(\"isfinite<|(\"std::pow<|(\"pow<",
     "in device code, cast the arguments to float or double"},
    {"", "is undefined in device code",
     "make the constant a macro, or declare it inside the kernel"},
    {"", "asm operand type size(4)",
     "write int64_t for long, which has 32 bits on Windows; if the error is in CUDA's own header, "
     "use another release of the toolkit"},
};

std::string advise_for_msvc(const Diagnostic& diagnostic) {
  for (const auto& [names, phrases, edit] : kHabitsOfGcc) {
    const auto wordings = split(phrases, "|");
    const auto is_said = [&](const std::string& words) {
      return contains(diagnostic.evidence, words);
    };
    if (is_listed(diagnostic.subject, names) ||
        std::any_of(wordings.begin(), wordings.end(), is_said)) {
      return formatted("gcc accepts this, and Visual C++ does not: {}; or build under WSL", edit);
    }
  }
  return "";
}

bool lacks_name_of_torch(const Diagnostic& diagnostic) {
  const auto& message = diagnostic.message;
  return starts_with_any(diagnostic.subject,
                         {"AT_", "C10_", "TORCH_CHECK", "TORCH_LIBRARY", "STABLE_TORCH"}) ||
         (contains_any(message, {"no member", "not a member of", "does not name a"}) &&
          contains_any(message, {"`at`", "`at::", "`c10`", "`c10::", "`c10d", "`torch`",
                                 "`torch::", " at::", " c10::", " c10d::"}));
}

// An edit inside site-packages would be lost with the next install.
void advise_on_removed_name(Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto package = package_of_last_frame(clue.context);
  if (package.empty() || package == before(diagnostic.subject, ".")) return;
  if (!python_removal(diagnostic.subject) || contains(clue.context, "setup.py")) return;
  diagnostic.help = formatted(
      "the installed {} uses it: take a newer release of that; or in its sources {}, and install "
      "it from there",
      package, diagnostic.help);
}

}  // namespace

void advise_on_source(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  if (diagnostic.code == Code::torch_api_removed || diagnostic.code == Code::dependency_version) {
    advise_on_removed_name(clue);
  }
  if (!facts.is_pasted || diagnostic.code != Code::source_error) return;
  if (auto help = facts.is_windows() ? advise_for_msvc(diagnostic) : ""; !help.empty()) {
    diagnostic.help = std::move(help);
  } else if (!diagnostic.help.empty()) {
    return;
  } else if (lacks_name_of_torch(diagnostic)) {
    diagnostic.help =
        "if this code compiles for others, it was written for another torch: use the project's "
        "release for your torch, or a new environment with the torch that it names. Otherwise "
        "check the name and its #include";
  } else if (const auto owner = owner_of(diagnostic.file); owner != Owner::user) {
    diagnostic.help =
        "the log shows no line of the project behind this error in a library's header. If the code "
        "compiles for others, use the versions of torch, CUDA and the compiler that the project "
        "names, and take out any old -std flag";
  }
}

}  // namespace torchmend::logs
