#include "cache/observation.hpp"

#include "util/path.hpp"

namespace torchmend {

std::string Observation::where(const std::string& path) const {
  return path::join(plan.directory, path);
}

void Observation::record(Input::Kind kind, const std::string& path) {
  manifest.add(observe(machine, kind, plan.directory, path));
  if (is_path(kind) && kind != Input::Kind::tree) watched.insert(where(path));
}

void Observation::record_file(const std::string& file) {
  constexpr std::int64_t kLargestHashed = 64 * kMegabyte;
  const auto& [package, root] = packages.of_file(file);
  const auto info = machine.system.stat(where(file)).value_or(FileInfo{});
  // A shared library's content is not hashed: the loader reads it afresh each time, and only its
  // name and version end up in the result.
  const bool is_shared = (ends_with(file, ".so") || contains(path::name(file), ".so.")) &&
                         machine.system.read_part(where(file), 1, 3) == "ELF";
  if (is_shared || info.size > kLargestHashed) return record(Input::Kind::installed, file);
  if (package == Package::cuda) return record(Input::Kind::dated, file);
  // These headers hold their package's version. Hashing them catches an upgrade even in a warm
  // load, which does not walk the package's tree.
  const bool is_landmark = is_one_of(path::name(file), {"c++config.h", "version.h"});
  if (package == Package::none || is_landmark) return record(Input::Kind::file, file);
  record(Input::Kind::tree, root);
}

void Observation::record_absent(const std::string& folder, const Strings& names) {
  manifest.add(Search{{folder}, {names.begin(), names.end()}});
}

void Observation::record_link(const std::string& path) {
  const auto plain = path::is_absolute(path) ? path : path::normal(where(path));
  if (machine.system.real_path(where(path)) != plain) record(Input::Kind::resolves, path);
}

}  // namespace torchmend
