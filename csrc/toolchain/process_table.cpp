#include "toolchain/process_table.hpp"

namespace torchmend {

// The first of the `fields` that this kernel gives.
std::optional<std::int64_t> ProcessTable::status(const std::string& pid, Choices fields) const {
  const auto text = system_.read("/proc/" + pid + "/status").value_or("");
  for (const auto field : fields) {
    if (const auto number = leading_number(trim(after(text, field)))) return number;
  }
  return std::nullopt;
}

void ProcessTable::refresh() {
  std::map<std::string, std::string> parents;
  for (const auto& pid : system_.list("/proc")) {
    if (!is_digit(pid.front())) continue;
    const auto known = parents_.find(pid);
    parents[pid] = known != parents_.end() ? known->second
                                           : std::to_string(status(pid, {"\nPPid:"}).value_or(0));
  }
  parents_ = std::move(parents);
}

Strings ProcessTable::family_of(std::string_view pid) const {
  Strings family{std::string(pid)};
  for (std::size_t i = 0; i < family.size(); ++i) {
    for (const auto& [child, parent] : parents_) {
      if (parent == family[i]) add_once(family, child);
    }
  }
  return family;
}

std::int64_t ProcessTable::memory_of_family(std::string_view pid) const {
  std::int64_t kilobytes = 0;
  for (const auto& member : family_of(pid)) {
    kilobytes += status(member, {"\nRssAnon:", "\nVmRSS:"}).value_or(0);
  }
  return kilobytes * 1024;
}

}  // namespace torchmend
