// Explains compile errors that a fixed phrase cannot: the cause depends on which name, type or
// header the error is about. Each function fills in `clue`, or returns false if the error is not of
// its kind.
#pragma once

#include <string_view>
#include <vector>

#include "diagnose/rules/rule.hpp"
#include "diagnose/source/unknown_name.hpp"

namespace torchmend::logs {

// Tries all of the below. An error at a place in a file that none explains is a source-error.
bool explain_compile_error(const Record& record, Clue& clue);
// Phrases that show a compile error even when the paste has lost its "error:".
std::vector<std::string_view> compile_error_phrases();

bool explain_unknown_name(const Record& record, const UnknownName& unknown, Clue& clue);
bool explain_missing_overload(const Record& record, Clue& clue);
bool explain_half_error(const Record& record, Clue& clue);
bool explain_toolchain_clash(const Record& record, const std::optional<UnknownName>& unknown,
                             Clue& clue);

// False if the command shows that every target is new enough, which rules the cause out.
bool blame_architecture(const Record& record, std::string_view feature, int least, Clue& clue);

// Gives a source error the code or the help that its own words call for, if they do.
void name_cure(const Record& record, Diagnostic& error);

}  // namespace torchmend::logs
