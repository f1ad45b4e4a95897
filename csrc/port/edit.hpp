// Changes to a file's text, by byte offset. Edits of one file can be merged in any order, because
// each refers to the original text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace torchmend::port {

struct Edit {
  std::size_t offset = 0;
  std::size_t length = 0;  // of the text that goes
  std::string text;        // what takes its place

  bool operator==(const Edit& other) const {
    return offset == other.offset && length == other.length && text == other.text;
  }
};

using Edits = std::vector<Edit>;

// A repeated edit counts once, and one that starts inside an earlier edit's range is left out.
std::string apply_edits(std::string_view text, Edits edits);

// "\r\n" if the text's first line ends that way, else "\n".
std::string_view line_ending_of(std::string_view text);
// Deletes a range, and its whole line if nothing else but blanks is on it.
Edit erasing(std::string_view text, std::size_t from, std::size_t to);

}  // namespace torchmend::port
