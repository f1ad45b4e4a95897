// Finds the files that the assembler reads for `.incbin` and `.include`. No compiler lists them in
// its dependency file, so without this the cache would miss an edit to an embedded file.
#pragma once

#include <optional>

#include "util/text.hpp"

namespace torchmend {

struct EmbeddedFile {
  std::string name;
  bool is_assembly = false;  // so it may name further files
};

// `text` is assembly, or preprocessed source with assembly in its string literals. Returns nothing
// if the assembler computes a file's name, as from a macro's argument.
std::optional<std::vector<EmbeddedFile>> embedded_files(std::string_view text);

}  // namespace torchmend
