// Turns what a scan found into one step's command: the compatibility headers that it includes
// first, and the private copy that it compiles. Doing so twice gives the same command.
#pragma once

#include "inspect/source_scanner.hpp"

namespace torchmend {

// Whether the step's `porting` takes care of the use.
bool is_ported(const Porting& porting, const port::Use& use);

// The compatibility header that defines a name. It is "" for a removed header that needs no other.
std::optional<std::string> family_giving_back(const std::string& name);

// The edits that send a file's quoted includes of a bundled library to the installed one.
port::Edits unbundling_edits(const SourceScanner& scanner, const port::UnitFile& entry);

// False, with the step as it was, if no private copy can be made of these paths.
bool apply_porting(Machine& machine, const SourceScanner& scanner, const Scan& scan, Step& step);

}  // namespace torchmend
