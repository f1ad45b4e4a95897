#include "cache/header_lookups.hpp"

#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr std::size_t kMostFilesSearchedForLinks = 200'000;

bool is_left_to_its_tree(const PackageFolder& folder) {
  return folder.package == Package::torch || folder.package == Package::standard_library;
}

std::pair<std::int64_t, Nanoseconds> date_of(System& system, const std::string& file) {
  const auto info = system.stat(file).value_or(FileInfo{});
  return {info.size, info.modified / kSecond};
}

}  // namespace

void HeaderLookups::Names::add(std::string_view name, std::size_t last, bool is_test) {
  auto* names = this;
  for (const auto& part : split(name, "/")) {
    names = &names->below[part];
    names->last_folder = std::max(names->last_folder, last);
    names->is_tested |= is_test;
  }
}

bool HeaderLookups::Names::has(std::string_view name) const {
  const auto next = below.find(std::string(before(name, "/")));
  return next != below.end() && (!contains(name, "/") || next->second.has(after(name, "/")));
}

HeaderLookups::HeaderLookups(Observation& observation, SearchPath search,
                             const std::set<std::string>& read, const std::string& source)
    : observation_(observation),
      system_(observation.machine.system),
      search_(std::move(search)),
      read_(read) {
  const auto add_place = [&](const std::string& folder, std::size_t place) {
    observation_.record_link(folder);
    places_.emplace(folder, place);
    places_.emplace(system_.real_path(observation_.where(folder)), place);
  };
  for (std::size_t i = 0; i < search_.folders.size(); ++i) add_place(search_.folders[i], i);
  for (const auto& folder : search_.ignored) {
    const auto real = system_.real_path(observation_.where(folder));
    const auto twin = places_.find(real);
    add_place(folder, twin == places_.end() ? kEverywhere : twin->second);
  }
  for (const auto& file : read) {
    if (file != source) add_read_file(file);
  }
}

// The compiler does not say by which name it found a file, so every possible one is taken.
void HeaderLookups::add_read_file(const std::string& file) {
  bool is_in_search_path = false;
  for (auto folder = path::parent(file);; folder = path::parent(folder)) {
    const auto [first, last] = places_.equal_range(folder);
    for (auto place = first; place != last; ++place) {
      searched_.add(folder == "." ? file : file.substr(folder.size()), place->second);
      is_in_search_path = true;
    }
    if (folder == "/" || folder == ".") break;
  }
  if (observation_.packages.of_file(file).package != Package::none && is_in_search_path) return;
  read_dates_.insert(date_of(system_, observation_.where(file)));
  // A file outside the search path may have been included through a link, by a package's header
  // whose text is not read. So any tail of its path may be the name that was used.
  const auto parts = is_in_search_path ? Strings{} : split(file, "/");
  std::string tail;
  for (auto part = parts.rbegin(); part != parts.rend() && *part != "include"; ++part) {
    tail = path::join(*part, tail);
    if (*part != "..") searched_.add(tail, kEverywhere);
  }
}

void HeaderLookups::add_include(const std::string& folder, const HeaderName& header) {
  const auto& name = header.name;
  if (path::is_absolute(name)) return beside_["/"].add(name, kEverywhere);
  if (header.is_quoted) beside_[folder].add(name, kEverywhere);
  if (!searched_.has(name)) searched_.add(name, kEverywhere);
}

void HeaderLookups::add_test(const std::string& folder, const HeaderName& header) {
  const auto& name = header.name;
  if (header.is_quoted) beside_[folder].add(path::is_absolute(name) ? "" : name, kEverywhere, true);
  (path::is_absolute(name) ? beside_["/"] : searched_).add(name, kEverywhere, true);
}

void HeaderLookups::record() {
  Folders folders;
  for (std::size_t i = 0; i < search_.folders.size(); ++i)
    folders.emplace_back(search_.folders[i], i);
  for (const auto& folder : search_.ignored) folders.emplace_back(folder, 0);
  record_in(folders, searched_);
  for (const auto& [folder, names] : beside_) record_in({{folder, 0}}, names);
  folders.clear();
  for (const auto& folder : unknown_includers_) folders.emplace_back(folder, 0);
  record_in(folders, searched_);
}

void HeaderLookups::record_links(const Strings& plain_folders) {
  if (unknown_includers_.empty()) return;
  std::set<std::string> folders(search_.folders.begin(), search_.folders.end());
  folders.insert(search_.ignored.begin(), search_.ignored.end());
  for (const auto& folder : plain_folders) folders.erase(path::join(folder, ""));
  for (const auto& folder : folders) {
    const auto& links = observation_.machine.once<std::optional<Strings>>(
        "links in " + observation_.where(folder), [&] {
          Strings found;
          auto budget = kMostFilesSearchedForLinks;
          find_links(folder, 8, budget, found);
          return budget == 0 ? std::nullopt : std::optional(found);
        });
    if (!links)
      return observation_.manifest.note_gap("a macro names a header, and " + folder +
                                            " holds too many files to search");
    for (const auto& link : *links) {
      const auto real = system_.real_path(observation_.where(link));
      const auto below = read_.lower_bound(real + "/");
      if (read_.count(real) > 0 || (below != read_.end() && path::is_under(*below, real)))
        observation_.record_link(link);
    }
  }
}

void HeaderLookups::record_in(const Folders& folders, const Names& names) {
  Search search;
  Strings tested;
  for (const auto& [part, name] : names.below) {
    search.names.insert(search.names.end(), part);
    if (name.is_tested && name.below.empty() && !ends_with_any(part, {".gch", ".pch"})) {
      tested.push_back(part);
    }
  }
  std::map<std::string, Folders> subfolders;
  for (const auto& [folder, place] : folders) {
    const bool is_ours = observation_.machine.store.holds_view(folder);
    if (is_ours || is_left_to_its_tree(observation_.packages.of_folder(folder))) continue;
    search.folders.push_back(folder);
    for (const auto& part : tested) {
      observation_.watched.insert(observation_.where(path::join(folder, part)));
    }
    for (const auto& part : names_in(system_, observation_.where(folder), search.names)) {
      const auto& name = names.below.at(part);
      const auto file = path::join(folder, part);
      search.found.insert(file);
      if (name.last_folder < place) continue;
      if (!system_.is_directory(observation_.where(file))) {
        record_present(file, name);
      } else if (name.below.empty()) {
        // Compilers pass over a folder that has a header's name, but read one named *.gch.
        const bool is_read = ends_with(part, ".gch");
        observation_.record(is_read ? Input::Kind::tree : Input::Kind::resolves, file);
      } else {
        if (system_.read_link(observation_.where(file))) observation_.record_link(file);
        subfolders[part].emplace_back(file, place);
      }
    }
  }
  observation_.manifest.add(search);
  for (const auto& [part, below] : subfolders) record_in(below, names.below.at(part));
}

void HeaderLookups::record_present(const std::string& file, const Names& name) {
  if (read_.count(file) > 0) return;
  const auto where = observation_.where(file);
  observation_.watched.insert(where);  // it may have appeared after the compiler looked
  // Under `#pragma once`, gcc skips and does not list a file that equals one it has read.
  if (name.is_tested || read_dates_.count(date_of(system_, where)) > 0) {
    observation_.record_file(file);
  } else if (system_.read_link(where)) {
    observation_.record_link(file);
  }
}

void HeaderLookups::find_links(const std::string& folder, int depth, std::size_t& budget,
                               Strings& links) {
  if (depth == 0 || observation_.packages.of_folder(folder).package != Package::none) return;
  for (const auto& name : system_.list(observation_.where(folder))) {
    if (budget > 0) --budget;
    if (budget == 0) return;
    const auto file = path::join(folder, name);
    if (system_.read_link(observation_.where(file))) {
      links.push_back(file);
    } else if (!ends_with_any(name, {".h", ".hpp"}) &&
               system_.is_directory(observation_.where(file))) {
      find_links(file, depth - 1, budget, links);
    }
  }
}

}  // namespace torchmend
