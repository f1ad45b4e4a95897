#include "preflight/user_archs.hpp"

#include "toolchain/gpus.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr const char* kList = "TORCH_CUDA_ARCH_LIST";

}  // namespace

std::string place_overwriting_list(const Request& request) {
  const int line = request.line_overwriting_list;
  return line == 0 ? "" : formatted("{}:{}", path::name(request.script), line);
}

Archs visible_archs(Machine& machine) {
  Archs archs;
  for (const int capability : find_gpus(machine).capabilities) archs.push_back({capability});
  if (!archs.empty()) archs.push_back({archs.back().number, "", true});
  return archs;
}

Archs listed_archs(Machine& machine, const Request& request) {
  const auto list = place_overwriting_list(request).empty() ? machine.context.variable(kList)
                                                            : architecture_list_at_start(machine);
  return parse_arch_list(list).value_or(Archs{});
}

Archs user_archs(Machine& machine, const Request& request) {
  const auto listed = listed_archs(machine, request);
  return listed.empty() ? visible_archs(machine) : listed;
}

std::string advise_list(const Request& request, const Archs& archs) {
  const auto list = arch_list_text(archs);
  const auto place = place_overwriting_list(request);
  if (place.empty()) return formatted("export {}={}", kList, shell_quote(list));
  return formatted("{} overwrites {}, so exporting it cannot help; change the value there to '{}'",
                   place, kList, list);
}

}  // namespace torchmend
