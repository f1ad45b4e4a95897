#include "diagnose/text/wrapping.hpp"

#include "diagnose/text/prefixes.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kNarrowest = 40;
constexpr std::size_t kWidest = 320;
constexpr std::size_t kUsualWidths[] = {72, 80, 100, 120, 132};
constexpr std::size_t kTellingStart = 10;

std::size_t columns(std::string_view line) {
  return static_cast<std::size_t>(std::count_if(line.begin(), line.end(), [](char c) {
    return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U;
  }));
}

std::string_view take_line(std::string_view& text) {
  const auto line = before(text, "\n");
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

// False if `next` looks like the start of a message: the line before it then filled the width by
// chance.
bool may_continue(std::string_view first_line, std::string_view next) {
  first_line.remove_prefix(prefix_size(first_line));
  const auto text = next.substr(prefix_size(next));
  if (text.empty() || starts_with(next, "  ") ||
      starts_with(first_line, text.substr(0, kTellingStart))) {
    return false;
  }
  const auto word = before(text, " ");
  if (word.size() > 6 && ends_with(word, "Error:") && word[0] >= 'A' && word[0] <= 'Z') {
    return false;
  }
  return !starts_with_any(text, {"collect2:", "ninja:", "FAILED:", "Traceback", "File \"", "^",
                                 "compilation terminated", "In file included", "error: command",
                                 "nvcc error", "nvcc fatal", "nvlink ", "ptxas ", "/usr/bin/ld"});
}

}  // namespace

std::size_t wrap_width(std::string_view text) {
  std::size_t width = 0;
  for (auto rest = text; !rest.empty() && width <= kWidest;) {
    width = std::max(width, columns(take_line(rest).substr(0, 4 * kWidest)));
  }
  if (width < kNarrowest || width > kWidest) return 0;
  // One full line may be chance. At an unusual width, two in a row are needed as proof.
  const bool one_cut_suffices = has(kUsualWidths, width);
  std::string_view full_line;
  while (!text.empty()) {
    const auto line = take_line(text);
    const bool is_full = line.size() >= width && columns(line) == width;
    // A terminal puts no prefix before the rest of a line.
    const bool is_proof = is_full || (one_cut_suffices && prefix_size(line) <= 1);
    if (!full_line.empty() && is_proof && may_continue(full_line, line)) {
      return width;
    }
    full_line = is_full ? line : std::string_view();
  }
  return 0;
}

std::string unwrapped(std::string_view text, std::size_t width) {
  std::string result;
  result.reserve(text.size());
  const bool ends_in_line_end = ends_with(text, "\n");
  std::string_view first_line;
  bool was_full = false;
  for (bool is_first = true; !text.empty(); is_first = false) {
    auto line = take_line(text);
    const bool continues = was_full && may_continue(first_line, line);
    was_full = columns(line) == width;
    if (continues) {
      // If the log was quoted after it was wrapped, each piece of the line repeats the prefix.
      const auto prefix = trim(first_line.substr(0, prefix_size(first_line)));
      if (!prefix.empty() && starts_with(line, prefix)) line.remove_prefix(prefix_size(line));
    } else {
      if (!is_first) result += '\n';
      first_line = line;
    }
    result += line;
  }
  if (ends_in_line_end) result += '\n';
  return result;
}

}  // namespace torchmend::logs
