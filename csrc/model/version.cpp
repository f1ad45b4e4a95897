#include "model/version.hpp"

#include "util/format.hpp"
#include "util/text.hpp"

namespace torchmend {

std::optional<Version> Version::parse(std::string_view text) {
  constexpr std::int64_t kLargestPart = 1'000'000;
  if (!leading_number(text)) return std::nullopt;
  Version version;
  for (int& part : version.parts) {
    part = static_cast<int>(std::min(leading_number(text).value_or(0), kLargestPart));
    while (!text.empty() && is_digit(text.front())) text.remove_prefix(1);
    if (!starts_with(text, ".")) break;
    text.remove_prefix(1);
  }
  return version;
}

std::string Version::text() const {
  return formatted("{}.{}", parts[0], parts[1]);
}

}  // namespace torchmend
