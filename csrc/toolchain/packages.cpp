#include "toolchain/packages.hpp"

#include "toolchain/toolkits.hpp"
#include "util/path.hpp"

namespace torchmend {

std::string torch_include_folder(Machine& machine) {
  auto own = path::join(machine.context.torch.root, "include");
  if (machine.system.exists(path::join(own, "ATen"))) return own;
  // Conda's torch lies in <prefix>/lib/pythonX.Y/site-packages.
  auto shared = path::normal(path::join(machine.context.torch.root, "../../../../include"));
  return machine.system.exists(path::join(shared, "ATen")) ? shared : own;
}

int least_torch_standard(Machine& machine) {
  const auto header = path::join(torch_include_folder(machine), "ATen/ATen.h");
  const auto text = machine.system.read(header).value_or("");
  return static_cast<int>(leading_number(after(text, "__cplusplus < ")).value_or(0) / 100 % 100);
}

Packages::Packages(Machine& machine, const Plan& plan)
    : system_(machine.system), directory_(plan.directory) {
  if (const auto& torch = machine.context.torch.root; !torch.empty()) {
    add(Package::torch, path::join(torch, "include"));
    for (const auto* name : {"ATen", "c10", "caffe2", "tensorpipe", "torch", "pybind11"}) {
      add(Package::torch, path::join(torch_include_folder(machine), name));
    }
  }
  add_cuda(machine, plan);
}

void Packages::add_cuda(Machine& machine, const Plan& plan) {
  for (const auto& wheel : machine.nvidia_wheels()) {
    const bool is_from_pip =
        !system_.children(path::parent(path::parent(wheel)), "nvidia_").empty();
    if (is_from_pip) add(Package::cuda, wheel);
  }
  const auto include = toolkit_in_use(machine, plan).include;
  if (include.empty()) return;
  // Spack and Nix make a toolkit out of links, and compilers name the files behind them.
  const auto real = path::parent(system_.real_path(path::join(include, "cuda_runtime.h")));
  for (const auto& prefix : {path::parent(system_.real_path(include)), path::parent(real)}) {
    const auto is_here = [&](const auto& other) { return system_.real_path(other) == prefix; };
    auto shared = machine.environment_prefixes();
    append(shared, {"/", "/usr", "/usr/local"});
    if (std::none_of(shared.begin(), shared.end(), is_here)) add(Package::cuda, prefix);
  }
}

void Packages::add_standard_library(const Strings& builtin_folders) {
  for (const auto& folder : builtin_folders) {
    if (system_.exists(path::join(folder, "cstddef")) ||
        system_.exists(path::join(folder, "bits/c++config.h"))) {
      add(Package::standard_library, folder);
    }
  }
}

void Packages::add(Package package, const std::string& root) {
  if (!system_.is_directory(root) || of_folder(root).package != Package::none) return;
  roots_.push_back({package, system_.real_path(root)});
  known_.clear();
}

const PackageFolder& Packages::of_folder(const std::string& folder) {
  const auto [known, is_new] = known_.try_emplace(folder);
  if (!is_new) return known->second;
  const auto real = system_.real_path(path::join(directory_, folder));
  for (const auto& each : roots_) {
    if (path::is_under(real, each.root)) return known->second = each;
  }
  return known->second;
}

const PackageFolder& Packages::of_file(const std::string& file) {
  return of_folder(path::parent(file));
}

}  // namespace torchmend
