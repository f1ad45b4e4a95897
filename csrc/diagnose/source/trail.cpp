#include "diagnose/source/trail.hpp"

#include "util/format.hpp"

namespace torchmend::logs {
namespace {

using Locations = std::vector<Location>;

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text = after(text, "\n")) lines.push_back(trim(before(text, "\n")));
  return lines;
}

// The place at the start of a line such as "a.cpp:3:5: note: ...", and the words after it.
std::pair<Location, std::string_view> split_at_place(std::string_view line) {
  return {parse_location(before(line, ": ")), trim(after(line, ": "))};
}

bool tells_of_a_use(std::string_view note) {
  return starts_with_any(note, {"in ", "while ", "called from here", "to match this"}) ||
         contains_any(note, {"requested here", "required here"});
}

void add_later_uses(std::string_view follow_up, Locations& uses) {
  for (const auto line : lines_of(follow_up)) {
    const auto [place, words] = split_at_place(line);
    if (const auto at = line.rfind(" at line "); at != std::string_view::npos) {
      const auto rest = after(line.substr(at), " at line ");
      const auto number = static_cast<int>(leading_number(rest.substr(0, 9)).value_or(0));
      uses.push_back({after(rest, " of "), number});
    } else if (words == "here" ||
               (starts_with(words, "note") && tells_of_a_use(after(words, ": ")))) {
      uses.push_back(place);  // nvcc before 12 ends each step of its trail with "file(3): here"
    }
  }
}

void add_earlier_uses(std::string_view lead_in, Locations& uses) {
  for (const auto line : lines_of(lead_in)) {
    const auto [place, words] = split_at_place(line);
    if (starts_with(line, "inlined from") && contains(line, " at ")) {
      const auto rest = line.substr(line.rfind(" at ") + 4);
      uses.push_back(parse_location(rest.substr(0, rest.size() - 1)));
    } else if (starts_with_any(words, {"required ", "recursively required ", "in "})) {
      uses.push_back(place);
    }
  }
}

// The innermost first. gcc lists them in that order, and clang in the other.
Locations includes_in(std::string_view lead_in) {
  Locations includes;
  for (const auto line : lines_of(lead_in)) {
    const bool is_first_or_clangs = starts_with(line, "In file included from ");
    if (!is_first_or_clangs && !starts_with(line, "from ")) continue;
    const auto rest = after(line, "from ");
    includes.insert(is_first_or_clangs ? includes.begin() : includes.end(),
                    parse_location(rest.substr(0, rest.size() - 1)));
  }
  return includes;
}

Place place_of(const Location& location) {
  return {std::string(location.file), location.line, location.column};
}

}  // namespace

Trail trail_of(const Record& record, const IsLibrary& is_library) {
  const auto is_made_up = [](std::string_view file) { return starts_with(file, "<"); };
  const auto is_users = [&](const Location& place) {
    return place.line > 0 && !place.file.empty() && !is_made_up(place.file) &&
           !is_library(place.file);
  };
  const auto& reported = record.location;
  const bool has_place =
      reported.line > 0 || record.origin == kEndOfSource || is_made_up(record.origin);
  if (record.tone != Tone::error || !has_place || is_users(reported)) return {};
  Trail trail;
  if (!is_made_up(reported.file)) trail.header = place_of(reported);
  Locations places;
  add_later_uses(record.follow_up, places);
  add_earlier_uses(record.lead_in, places);
  trail.is_use = std::any_of(places.begin(), places.end(), is_users);
  if (!trail.is_use) places = includes_in(record.lead_in);
  const auto nearest = std::find_if(places.begin(), places.end(), is_users);
  if (nearest != places.end()) trail.user = place_of(*nearest);
  return trail;
}

void move_to_users_line(Diagnostic& diagnostic) {
  const auto& [header, user, is_use, fails_alone] = diagnostic.trail;
  if (user.file.empty()) return;
  if (diagnostic.file != user.file || diagnostic.line != user.line) diagnostic.snippet.clear();
  diagnostic.file = user.file;
  diagnostic.line = user.line;
  diagnostic.column = user.column;
  if (header.file.empty()) return;
  add_once(diagnostic.notes, formatted("it surfaces in {}:{}, which this line {}", header.file,
                                       header.line, is_use ? "leads to" : "includes"));
}

}  // namespace torchmend::logs
