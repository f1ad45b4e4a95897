// The edited copies that a compile reads in place of the user's files, which never change.
// A file is copied if it is edited or includes one that is. A copy starts with a #line that names
// the original and keeps every line's number, so __FILE__ and errors point at the user's file.
// Its includes are made absolute, since a quoted one would be looked for beside the copy.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "port/edit.hpp"
#include "port/translation_unit.hpp"

namespace torchmend::port {

struct Copy {
  std::size_t file = 0;  // in the translation unit
  std::string name;      // relative to the folder of the copies
  std::string text;
};

// `edits` are by file. The source's copy comes first. Nothing if an #include cannot spell a path.
std::optional<std::vector<Copy>> private_copies(const TranslationUnit& unit,
                                                std::map<std::size_t, Edits> edits);

// Whether the file looks for a header in a way that cannot be made absolute.
bool has_computed_include(const SourceFile& file);

}  // namespace torchmend::port
