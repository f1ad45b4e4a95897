#include "util/secrets.hpp"

#include "util/text.hpp"

namespace torchmend {

std::string without_passwords(std::string_view text) {
  constexpr std::string_view kMark = "://";
  std::string result;
  for (auto at = text.find(kMark); at != std::string_view::npos; at = text.find(kMark)) {
    result += text.substr(0, at + kMark.size());
    text.remove_prefix(at + kMark.size());
    const auto authority = text.substr(0, text.find_first_of("/ \t\r\n"));
    const auto end = authority.rfind('@');
    // A token may stand in the user name's place. "git" is the one name that ssh URLs all have.
    if (end == std::string_view::npos || authority.substr(0, end) == "git") continue;
    result += "****";
    text.remove_prefix(end);
  }
  return result += text;
}

}  // namespace torchmend
