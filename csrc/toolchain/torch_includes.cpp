#include "toolchain/torch_includes.hpp"

#include <utility>

#include "util/path.hpp"
#include "util/source_text.hpp"

namespace torchmend {
namespace {

constexpr std::size_t kMostFilesRead = 64;

const Strings& included_names(Machine& machine, const std::string& file) {
  return machine.once<Strings>("includes of " + file, [&] {
    Strings names;
    for (const auto& line : logical_lines(machine.system.read(file).value_or(""))) {
      if (!starts_with(trim(line), "#") || leading_identifier(after(line, "#")) != "include") {
        continue;
      }
      const auto parts = split(trim(after(line, "include")), "<>\"");
      if (!parts.empty()) names.push_back(parts.front());
    }
    return names;
  });
}

}  // namespace

bool includes_torch(Machine& machine, const Plan& plan, const Step& step) {
  const auto options = step.options();
  Strings files{path::join(plan.directory, step.source())};
  auto names = values_of(options, {"-include"});
  auto folders = values_of(options, {"-iquote", "-I"});
  folders.insert(folders.begin(), "");
  for (std::size_t next = 0; next < std::min(files.size(), kMostFilesRead); ++next) {
    folders.front() = path::parent(files[next]);
    append(names, included_names(machine, files[next]));
    for (const auto& name : std::exchange(names, {})) {
      // These lead to nothing that can be narrowed.
      if (starts_with_any(name, {"c10/", "torch/headeronly/", "torch/version.h", "Python.h"}))
        continue;
      if (starts_with_any(name, {"torch/", "ATen/"})) return true;
      for (const auto& folder : folders) {
        const auto file = path::normal(path::join(path::join(plan.directory, folder), name));
        if (!machine.once<bool>("is " + file, [&] { return machine.system.is_file(file); }))
          continue;
        add_once(files, file);
        break;
      }
    }
  }
  return false;
}

}  // namespace torchmend
