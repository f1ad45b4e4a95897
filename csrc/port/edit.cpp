#include "port/edit.hpp"

#include <tuple>

#include "util/lexer.hpp"
#include "util/text.hpp"

namespace torchmend::port {

std::string apply_edits(std::string_view text, Edits edits) {
  // At one place, includes go before the code that needs them.
  const auto rank = [](const Edit& edit) {
    return std::make_tuple(edit.offset, edit.length, !starts_with(edit.text, "#include"));
  };
  std::stable_sort(edits.begin(), edits.end(),
                   [&](const Edit& a, const Edit& b) { return rank(a) < rank(b); });
  std::string result;
  std::size_t done = 0;
  for (auto edit = edits.begin(); edit != edits.end(); ++edit) {
    const bool is_repeat = std::find(edits.begin(), edit, *edit) != edit;
    const bool fits = edit->offset <= text.size() && edit->length <= text.size() - edit->offset;
    if (is_repeat || !fits || edit->offset < done) continue;
    result += text.substr(done, edit->offset - done);
    result += edit->text;
    done = edit->offset + edit->length;
  }
  return result += text.substr(done);
}

std::string_view line_ending_of(std::string_view text) {
  return contains(text, "\n") && ends_with(before(text, "\n"), "\r") ? "\r\n" : "\n";
}

Edit erasing(std::string_view text, std::size_t from, std::size_t to) {
  const auto previous = text.substr(0, from).rfind('\n');
  const auto start = previous == std::string_view::npos ? start_of_text(text) : previous + 1;
  const auto end = std::min(text.find('\n', to), text.size() - 1) + 1;
  const bool is_alone =
      trim(text.substr(start, from - start)).empty() && trim(text.substr(to, end - to)).empty();
  return is_alone ? Edit{start, end - start, ""} : Edit{from, to - from, ""};
}

}  // namespace torchmend::port
