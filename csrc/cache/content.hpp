// Describes installed files by their content. Sizes and times are cheaper to compare, but they
// differ between two installs of the same package. A large file or a tree is read only once, since
// its digest is cached under its sizes and times.
#pragma once

#include <string>

#include "cache/manifest.hpp"

namespace torchmend {

// A digest of every name below `folder`, and of each file's size and time.
std::string dates_of_tree(System& system, const std::string& folder);

// The digest of the file that has this System::identity(). If it cannot be read, or has changed
// meanwhile, that is the identity itself.
std::string content_of_identity(Machine& machine, const std::string& identity);

// The same for an input that is compared by sizes and times; "" for any other input.
std::string content_of(Machine& machine, const Input& input, const std::string& directory);

}  // namespace torchmend
