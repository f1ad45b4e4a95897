#include "toolchain/header_shadows.hpp"

#include "toolchain/driver.hpp"
#include "toolchain/packages.hpp"
#include "toolchain/search_path.hpp"
#include "toolchain/toolkits.hpp"
#include "toolchain/trial_run.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

struct HeaderFamily {
  std::string_view name;
  std::string_view version_files;  // the first that defines the macros counts
  std::string_view major_macro;
  std::string_view minor_macro;  // "" if the other holds both, as 12010 does for 12.1
};

// In the order of Headers.
constexpr HeaderFamily kLibraries[] = {
    {"Python", "patchlevel.h", "PY_MAJOR_VERSION", "PY_MINOR_VERSION"},
    {"torch", "torch/headeronly/version.h torch/csrc/api/include/torch/version.h",
     "TORCH_VERSION_MAJOR", "TORCH_VERSION_MINOR"},
    {"pybind11", "pybind11/detail/common.h", "PYBIND11_VERSION_MAJOR", "PYBIND11_VERSION_MINOR"},
    {"CUDA", "cuda_runtime_api.h", "CUDART_VERSION", ""},
};

constexpr const char* kStandardC =
    "#include <limits.h>\n#include <math.h>\n#include <stdint.h>\n#include <stdio.h>\n"
    "#include <stdlib.h>\n#include <string.h>\n#include <time.h>\n#include <unistd.h>\n"
    "#ifdef __cplusplus\n#include <cmath>\n#include <cstdlib>\n#include <cstring>\n"
    "#include <ctime>\n#include <string>\n#endif\n";

std::string real_folder(Machine& machine, const Plan& plan, const std::string& folder) {
  return machine.system.real_path(path::join(plan.directory, folder));
}

Strings folders_in(Machine& machine, const std::string& variable) {
  return split(machine.context.variable(variable), ":");
}

// The folders that come before the compiler's own. One that is also named as a system folder is
// searched only in that place.
Strings search_order(Machine& machine, const Plan& plan, const Step& step) {
  const auto options = step.options();
  auto early = values_of(options, {"-I"});
  append(early, folders_in(machine, "CPATH"));
  auto late = values_of(options, {"-isystem"});
  append(late, folders_in(machine, compiles_as_c(step) ? "C_INCLUDE_PATH" : "CPLUS_INCLUDE_PATH"));
  Strings real_late;
  for (const auto& folder : late) real_late.push_back(real_folder(machine, plan, folder));
  Strings order;
  for (const auto& folder : early) {
    if (late.empty() || !has(real_late, real_folder(machine, plan, folder)))
      add_once(order, folder);
  }
  for (const auto& folder : late) add_once(order, folder);
  return order;
}

std::optional<Version> version_in(Machine& machine, const HeaderFamily& library,
                                  const std::string& folder) {
  const auto read = [&]() -> std::optional<Version> {
    for (const auto& file : split(library.version_files, " ")) {
      const auto text = machine.system.read(path::join(folder, file)).value_or("");
      const auto number = [&](std::string_view macro) {
        const auto value = trim(after(text, formatted("#define {} ", macro)));
        return static_cast<int>(leading_number(value).value_or(0));
      };
      const int major = number(library.major_macro);
      if (major == 0) continue;
      if (library.minor_macro.empty()) return Version{{major / 1000, major % 1000 / 10, 0}};
      return Version{{major, number(library.minor_macro), 0}};
    }
    return std::nullopt;
  };
  return machine.once<std::optional<Version>>(formatted("{} in {}", library.name, folder), read);
}

std::optional<Version> version_in_use(Headers headers, Machine& machine, const Plan& plan) {
  if (headers == Headers::python) return Version::parse(machine.context.python.version);
  const auto own = headers == Headers::cuda ? toolkit_in_use(machine, plan).include
                                            : torch_include_folder(machine);
  return version_in(machine, kLibraries[static_cast<int>(headers)], own);
}

bool is_built_in(Machine& machine, const Plan& plan, const Step& step, const std::string& folder) {
  const auto own = builtin_include_folders(machine, step);
  return std::any_of(own.begin(), own.end(), [&](const std::string& each) {
    return real_folder(machine, plan, each) == real_folder(machine, plan, folder);
  });
}

bool compiles_standard_headers(Machine& machine, Plan plan, const Step& step,
                               const Strings& searched_last) {
  plan.steps = {step};
  const auto variables = search_last(machine, {Headers::system, searched_last}, plan);
  plan.environment = overlaid(plan.environment, variables);
  return try_step_on(machine, plan, plan.steps.front(), kStandardC).status == 0;
}

}  // namespace

Diagnostic Shadow::diagnostic() const {
  if (has_right_one) return {Code::header_shadowed, message, folders.front()};
  return {Code::python_header_missing, message, "Python.h"};
}

std::optional<Shadow> other_version_of(Headers library, Machine& machine, const Plan& plan,
                                       const Step& step) {
  const auto& facts = kLibraries[static_cast<int>(library)];
  const auto version_of = [&](const std::string& folder) {
    return version_in(machine, facts, path::join(plan.directory, folder));
  };
  const auto order = search_order(machine, plan, step);
  Shadow shadow{library};
  shadow.has_right_one = false;
  for (const auto& folder : order) {
    const auto found = version_of(folder);
    const auto wanted = found ? version_in_use(library, machine, plan) : std::nullopt;
    if (!found || !wanted) continue;
    shadow.has_right_one = found->same_minor(*wanted);
    if (shadow.has_right_one) break;
    // A compiler searches its own folders last, wherever -I names them.
    if (is_built_in(machine, plan, step, folder)) continue;
    if (shadow.folders.empty()) {
      shadow.message = formatted("{} holds the headers of {} {}, and this build is for {}", folder,
                                 facts.name, found->text(), wanted->text());
    }
    shadow.folders.push_back(folder);
    // Torch has a second include folder inside its first.
    const auto inner = real_folder(machine, plan, path::join(folder, "torch/csrc/api/include"));
    for (const auto& other : library == Headers::torch ? order : Strings{}) {
      const bool is_inner = !inner.empty() && real_folder(machine, plan, other) == inner;
      if (is_inner) shadow.folders.push_back(other);
    }
  }
  // Only Python's headers are often not installed.
  const bool is_known = shadow.has_right_one || library == Headers::python;
  return shadow.folders.empty() || !is_known ? std::nullopt : std::optional(shadow);
}

Strings folders_like_the_systems(Machine& machine, const Plan& plan, const Step& step) {
  const auto names = split(
      "assert.h errno.h features.h limits.h math.h stddef.h stdint.h stdio.h stdlib.h string.h "
      "time.h unistd.h cmath cstdlib string bits/c++config.h bits/types.h sys/cdefs.h sys/types.h",
      " ");
  const auto projects = values_of(step.options(), {"-I"});
  Strings folders;
  for (const auto& folder : search_order(machine, plan, step)) {
    const auto count = std::count_if(names.begin(), names.end(), [&](const std::string& name) {
      return machine.system.is_file(path::join(path::join(plan.directory, folder), name));
    });
    // A project with a time.h of its own means to include that one, so it must rename the file.
    if (count >= (has(projects, folder) ? 3 : 1)) folders.push_back(folder);
  }
  return folders;
}

std::optional<Shadow> shadow_of_system(Machine& machine, const Plan& plan, const Step& step) {
  const auto suspects = folders_like_the_systems(machine, plan, step);
  const auto passes = [&](const Strings& last) {
    return compiles_standard_headers(machine, plan, step, last);
  };
  if (suspects.empty() || passes({}) || !passes(suspects)) return std::nullopt;
  Shadow shadow{Headers::system, suspects};
  for (const auto& folder : suspects) {
    auto fewer = shadow.folders;
    fewer.erase(std::find(fewer.begin(), fewer.end(), folder));
    if (passes(fewer)) shadow.folders = fewer;
  }
  const auto& first = shadow.folders.front();
  shadow.message =
      is_built_in(machine, plan, step, first)
          ? formatted("{} is searched before the C++ library, which breaks #include_next", first)
          : formatted("{} hides this compiler's standard headers with others", first);
  return shadow;
}

Environment search_last(Machine& machine, const Shadow& shadow, Plan& plan) {
  Strings real;
  for (const auto& folder : shadow.folders) real.push_back(real_folder(machine, plan, folder));
  const auto is_hiding = [&](const std::string& folder) {
    return has(real, real_folder(machine, plan, folder));
  };
  Environment variables;
  Strings of_variables;
  for (const auto* name : {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"}) {
    Strings kept;
    const auto folders = folders_in(machine, name);
    for (const auto& folder : folders) add_once(is_hiding(folder) ? of_variables : kept, folder);
    if (std::any_of(folders.begin(), folders.end(), is_hiding)) variables[name] = join(kept, ":");
  }
  for (auto& step : plan.steps) {
    if (!step.compiles()) continue;
    auto moved = of_variables;
    step.edit([&](const Option& option) -> std::optional<Strings> {
      if (!is_one_of(option.name, {"-I", "-isystem"}) || !is_hiding(option.value)) {
        return std::nullopt;
      }
      add_once(moved, option.value);
      return Strings{};
    });
    // Where it can, a folder stays ahead of the system's, which may have other versions of the
    // rest of its headers.
    for (const auto& folder : moved) {
      if (shadow.hidden != Headers::system) {
        step.add({"-isystem", folder});
        continue;
      }
      step.add(driver_of(step).host_prefix);
      step.add({"-idirafter" + (step.runs_nvcc() ? shell_quote(folder) : folder)});
    }
  }
  return variables;
}

}  // namespace torchmend
