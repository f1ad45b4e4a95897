#include "toolchain/needs.hpp"

#include "toolchain/compilers.hpp"
#include "toolchain/packages.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

struct NeedRow {
  static constexpr const char* kTag = "need";
  int tool = 0;
  std::string version;
  std::string header;
  auto fields() { return std::tie(tool, version, header); }
};

// Not by torch's folder, which is a temporary one in an isolated build.
std::string key_of_needs(Machine& machine) {
  const auto& torch = machine.context.torch;
  return machine.store.key({"needs", torch.version, torch.cuda.value_or(Version{}).text()});
}

void keep_needs(Machine& machine, const ToolNeeds& needs) {
  Rows rows;
  for (const auto& each : needs) {
    rows.push_back(to_row(NeedRow{static_cast<int>(each.tool), each.version.text(), each.header}));
  }
  machine.store.remember("probes", key_of_needs(machine), rows);
}

}  // namespace

std::string ToolNeed::label() const {
  if (tool == Tool::toolkit) return "nvcc " + version.text();
  if (tool == Tool::compiler) return "g++";
  if (tool == Tool::cutlass) return "a CUTLASS with " + replace_all(header, " ", ", ");
  return tool == Tool::python_headers ? "Python.h" : header;
}

ToolNeeds noted_needs(Machine& machine) {
  ToolNeeds needs;
  const auto rows = machine.store.recall("probes", key_of_needs(machine)).value_or(Rows{});
  for (const auto& row : find_rows<NeedRow>(rows)) {
    needs.push_back({static_cast<Tool>(row.tool), Version::parse(row.version).value_or(Version{}),
                     row.header, true});
  }
  return needs;
}

void note_need(Machine& machine, const ToolNeed& need) {
  auto needs = noted_needs(machine);
  if (has(needs, need)) return;
  needs.push_back(need);
  keep_needs(machine, needs);
}

void forget_need(Machine& machine, const ToolNeed& need) {
  auto needs = noted_needs(machine);
  needs.erase(std::remove(needs.begin(), needs.end(), need), needs.end());
  keep_needs(machine, needs);
}

int newest_gcc_for(const Version& cuda) {
  constexpr std::pair<Version, int> kSince[] = {{{{13, 0}}, 15}, {{{12, 8}}, 14}, {{{12, 4}}, 13},
                                                {{{12, 0}}, 12}, {{{11, 4}}, 11}, {{{11, 1}}, 10}};
  for (const auto& [release, gcc] : kSince) {
    if (!(cuda < release)) return gcc;
  }
  return 9;
}

int newest_loadable_gcc(Machine& machine) {
  // The N of GLIBCXX_3.4.N that each gcc's libstdc++ defines.
  constexpr std::pair<int, int> kNeeds[] = {{36, 16}, {34, 15}, {33, 14}, {32, 13},
                                            {30, 12}, {29, 11}, {28, 10}};
  const int loaded = loaded_libstdcxx(machine);
  for (const auto& [glibcxx, gcc] : kNeeds) {
    if (loaded == 0 || loaded >= glibcxx) return gcc;
  }
  return 8;
}

int oldest_gcc_for_torch(Machine& machine) {
  if (least_torch_standard(machine) >= 20) return 11;
  const auto guard = machine.system.read(torch_include_folder(machine) + "/c10/util/C++17.h");
  return static_cast<int>(leading_number(after(guard.value_or(""), "__GNUC__ < ")).value_or(7));
}

}  // namespace torchmend
