// The flags that compilers ask for in their own errors. Each one listed here only lifts a limit or
// accepts more code, so a file that compiles without it means the same with it.
#pragma once

#include <string>
#include <string_view>

#include "model/diagnostic.hpp"

namespace torchmend {

constexpr std::string_view kRelocatable = "-rdc=true";
constexpr std::string_view kAsC = "-x c";
// The start of the symbols that only a device link defines.
constexpr std::string_view kUnlinkedDeviceCode = "__cudaRegisterLinkedBinary_";

struct WantedFlag {
  std::string_view flag;
  std::string_view phrases;  // in an error or its notes; | separates them
  bool is_limit = false;     // code that never ends reaches it too
};

// The row whose phrase is in `text`; null if there is none.
const WantedFlag* flag_wanted_by(std::string_view text);
const WantedFlag* wanted_flag(std::string_view flag);

// For an error that is one of the compiler's warnings made fatal, the flag that undoes that; else
// "". `message` is the compiler's line, which ends in the warning's name.
std::string flag_against_warning(std::string_view message);

// Makes `error` a flag-missing, and keeps the compiler's words as its message.
void name_wanted_flag(std::string_view flag, Diagnostic& error);

// `symbol` starts with kUnlinkedDeviceCode.
void name_missing_device_link(std::string_view symbol, Diagnostic& error);

}  // namespace torchmend
