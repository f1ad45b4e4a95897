#include "diagnose/parse/remarks.hpp"

#include "util/source_text.hpp"

namespace torchmend::logs {
namespace {

using Rows = std::vector<std::string_view>;

// gcc 9 and later put "12 | " before a line of code, and "| " before the rows under it. So does
// clang 17.
std::optional<std::string_view> after_margin(std::string_view line) {
  const auto bar = line.find_first_not_of("0123456789+ ");
  if (bar == std::string_view::npos || line[bar] != '|' || line.substr(bar, 2) == "||") {
    return std::nullopt;
  }
  return line.substr(std::min(bar + 2, line.size()));
}

// gcc before 10 counts bytes. A name that the message quotes settles which count is meant.
std::optional<Snippet> marked_by_gcc_or_clang(std::string_view code, std::string_view row,
                                              std::string_view words) {
  for (const auto unit : {Unit::cell, Unit::byte}) {
    const auto snippet = marked_by_row(code, row, {unit});
    if (!snippet) continue;
    const auto name = code.substr(snippet->begin, snippet->end - snippet->begin);
    if (is_identifier(name) && !find_identifier(words, name).empty()) return snippet;
  }
  return marked_by_row(code, row, {Unit::cell, Unit::byte});
}

bool read_code_in_margin(const Rows& body, Remark& remark) {
  for (std::size_t i = 0; i + 1 < body.size(); ++i) {
    const auto code = after_margin(body[i]);
    const auto row = after_margin(body[i + 1]);
    if (!code || !row || leading_number(body[i]) != remark.place.line) continue;
    remark.snippet = marked_by_gcc_or_clang(*code, *row, remark.words);
    // A row of bars leads to labels, and a row of dashes says what to delete.
    const auto next = i + 2 < body.size() && starts_with(body[i + 2], "|") ? body[i + 2] : "";
    const auto text = trim(after_margin(next).value_or(""));
    if (text.find_first_not_of("|-~ ") != std::string_view::npos) remark.fix_it = text;
    return true;
  }
  return false;
}

// `is_nvccs` tells how the caret's row counts, where the code has characters outside ASCII.
void read_body(const Rows& body, bool is_nvccs, Remark& remark) {
  if (read_code_in_margin(body, remark)) return;
  for (std::size_t i = 0; i < body.size() && !body[i].empty(); ++i) {
    if (i + 1 == body.size() || !is_caret_row(body[i + 1])) {
      if (is_nvccs) remark.sequel.push_back(body[i]);
      continue;
    }
    remark.snippet = is_nvccs ? marked_by_row(body[i], body[i + 1], {Unit::character})
                              : marked_by_gcc_or_clang(body[i], body[i + 1], remark.words);
    // With no margin, only the message tells a fix-it from the next line of the log.
    const auto next = i + 2 < body.size() ? trim(body[i + 2]) : "";
    if (!next.empty() && contains(remark.words, "'" + std::string(next) + "'")) {
      remark.fix_it = next;
    }
    return;
  }
}

// Nothing for a line that belongs to the remark before it.
std::optional<Remark> remark_at(std::string_view line) {
  // gcc 16 lists notes with bullets, and gives the place of each on the next line.
  if (starts_with(line, "• error: ")) return Remark{{}, after(line, ": "), true};
  if (starts_with(line, "• ")) {
    const bool is_step = contains_any(line, {": In ", "required from", "required by"});
    return Remark{{}, trim(after(line, " ")), !is_step};
  }
  if (after_margin(line)) return std::nullopt;
  if (starts_with(line, "In file included from ") || contains(line, ": In ")) return Remark{};
  const auto place = parse_location(before(line, ": "));
  if (place.line == 0 || !contains(line, ": ") || !contains(place.file, ".")) return std::nullopt;
  const auto rest = trim(after(line, ": "));
  const bool has_label = starts_with_any(rest, {"note:", "note #", "error:"});
  return Remark{place, has_label ? trim(after(rest, ":")) : rest, has_label};
}

Remarks remarks_in(std::string_view text, Remark first) {
  Remarks remarks{std::move(first)};
  Rows body;
  const auto end_remark = [&] {
    auto& last = remarks.back();
    read_body(body, last.place.line > 0 && last.place.column == 0, last);
    body.clear();
  };
  for (; !text.empty(); text = after(text, "\n")) {
    const auto line = before(text, "\n");
    const bool is_code = is_caret_row(before(after(text, "\n"), "\n"));
    if (auto next = is_code ? std::nullopt : remark_at(line)) {
      end_remark();
      remarks.push_back(std::move(*next));
    } else if (body.empty() && remarks.back().place.line == 0 && ends_with(trim(line), ":")) {
      remarks.back().place = parse_location(line.substr(0, line.rfind(':')));
    } else {
      body.push_back(line);
    }
  }
  end_remark();
  return remarks;
}

}  // namespace

Remarks remarks_from(const Record& error) {
  return remarks_in(after(error.follow_up, "\n"),
                    {error.location, trim(before(error.follow_up, "\n"))});
}

Remarks remarks_before(const Record& error) {
  return remarks_in(error.lead_in, {});
}

}  // namespace torchmend::logs
