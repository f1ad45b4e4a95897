// The settings that a build passes to the launcher (launch.hpp). The launcher is a separate process
// for each compile, and would otherwise know only its command line and environment.
#pragma once

#include <string>

#include "cache/extensions.hpp"
#include "model/context.hpp"
#include "sys/system.hpp"

namespace torchmend {

// The config is passed in this variable. On the command line, its changing values would make ninja
// and ccache build again.
constexpr const char* kLauncherVariable = "_TORCHMEND_LAUNCHER";
constexpr const char* kNvccFlags = "NVCC_APPEND_FLAGS";

struct LauncherConfig {
  Context context;  // without its environment, which the launcher inherits
  std::string launcher;
  std::string work;  // a folder that the build removes
  std::string reason_not_to_narrow;
  int threads = 1;  // for nvcc. If above 1, kNvccFlags has this added to the user's flags
  std::string user_nvcc_flags;
  bool caches_objects = false;  // under setuptools; load() looks in the cache itself
  EntryOwner extension;

  static constexpr const char* kTag = "launcher";
  auto fields() {
    auto& torch = context.torch;
    return std::tie(launcher, work, reason_not_to_narrow, context.working_directory, torch.root,
                    torch.version, torch.cuda_home, context.python.version, context.python.prefix,
                    context.python.include, threads, user_nvcc_flags, caches_objects,
                    context.compat_headers, extension.name, extension.script);
  }
};

constexpr const char* kNoTorch = "it includes nothing of torch";

inline std::string with_full_headers(const std::string& reason) {
  return "full headers, as " + reason;
}

// Where the launcher says which route the compile of `output` took, and why.
inline std::string route_file(System& system, const std::string& work, const std::string& output) {
  return work + "/route-" + system.digest(output);
}

}  // namespace torchmend
