#include "speed/background.hpp"

#include "util/format.hpp"

namespace torchmend {
namespace {

// Joins the pid, the start time and the stack's address, so that the name also changes when the
// process calls exec. Returns "" once the process has ended.
std::string name_of(System& system, std::string_view pid) {
  constexpr std::size_t kStartTime = 19;
  constexpr std::size_t kStack = 25;
  const auto status = system.read(formatted("/proc/{}/stat", pid)).value_or("");
  // The fields follow the program's name, which may hold anything.
  const auto fields = split(status.substr(status.rfind(')') + 1), " ");
  if (fields.size() <= kStack || fields.front() == "Z") return "";
  return formatted("{}-{}.{}", pid, fields[kStartTime], fields[kStack]);
}

}  // namespace

std::string owner_name(System& system) {
  const auto self = system.read_link("/proc/self");
  return self ? name_of(system, self->target) : "";
}

bool has_ended(System& system, const std::string& owner) {
  return name_of(system, before(owner, "-")) != owner;
}

bool start_in_background(System& system, const std::string& owner, const Strings& launcher,
                         const std::string& task, Invocation how) {
  if (owner.empty() || launcher.empty()) return false;
  how.argv = launcher;
  append(how.argv, {kOwnerOption, owner, task});
  how.timeout = kHour;  // a timeout gives it its own process group, out of Ctrl-C's reach
  return system.run(how).status == 0;
}

}  // namespace torchmend
