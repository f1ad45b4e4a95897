#include "cache/change_watch.hpp"

#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

void ChangeWatch::start() {
  states_.clear();
  listings_.clear();
  since_ = system_.wall_clock();
  for (const auto& path : expected_) {
    const auto route = route_to(path);
    for (const auto& place : route) {
      if (states_.count(place) == 0) states_[place] = state_of(place);
    }
    if (system_.is_directory(route.back())) listings_[route.back()] = system_.list(route.back());
  }
}

std::string ChangeWatch::first_changed(const std::set<std::string>& paths) {
  std::map<std::string, bool> verdicts;
  std::string first;
  for (const auto& path : paths) {
    for (const auto& place : route_to(path)) {
      const auto [verdict, is_new] = verdicts.try_emplace(place);
      if (is_new) verdict->second = has_changed(place);
      if (!verdict->second) continue;
      expect(path);
      if (first.empty()) first = path;
    }
  }
  return first;
}

Strings ChangeWatch::route_to(const std::string& path) {
  constexpr std::size_t kLongestRoute = 256;  // links may form a circle
  Strings route{"/"};
  std::string reached = "/";
  auto parts = split(path, "/");
  while (!parts.empty() && route.size() < kLongestRoute) {
    const auto place = path::normal(path::join(reached, parts.front()));
    parts.erase(parts.begin());
    route.push_back(place);
    if (const auto link = system_.read_link(place)) {
      const auto target = split(link->target, "/");
      parts.insert(parts.begin(), target.begin(), target.end());
      if (path::is_absolute(link->target)) reached = "/";
    } else {
      reached = place;
    }
  }
  return route;
}

std::string ChangeWatch::state_of(const std::string& place) {
  if (const auto link = system_.read_link(place))
    return formatted("{} {}", link->changed, link->target);
  const auto info = system_.stat(place);
  return info && info->is_directory ? std::to_string(info->inode) : system_.signature(place);
}

bool ChangeWatch::has_changed(const std::string& place) {
  if (const auto known = states_.find(place); known != states_.end())
    return known->second != state_of(place);
  if (const auto link = system_.read_link(place)) return link->changed > since_;
  if (const auto info = system_.stat(place)) {
    // A new file in a folder updates both its mtime and its ctime, and does not count. Renaming the
    // folder updates only its ctime.
    return info->changed > since_ && (!info->is_directory || info->changed != info->modified);
  }
  const auto folder = path::parent(place);
  if (const auto before = listings_.find(folder); before != listings_.end()) {
    return std::binary_search(before->second.begin(), before->second.end(), path::name(place));
  }
  return system_.stat(folder).value_or(FileInfo{}).modified > since_;
}

}  // namespace torchmend
