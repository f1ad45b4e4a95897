// Lists the Python modules that setup scripts import without declaring them. Only these are ever
// supplied to a build: installing whatever name a script imports would fetch strangers' packages.
#pragma once

#include <string_view>

namespace torchmend {

struct BuildModule {
  std::string_view name;
  std::string_view requirement;  // "": it is only lent, as the right release depends on torch
};

constexpr BuildModule kBuildModules[] = {
    {"numpy", "numpy"},
    {"packaging", "packaging"},
    {"psutil", "psutil"},
    {"wheel", "wheel"},
    {"Cython", "Cython"},
    {"ninja", "ninja"},
    {"pybind11", "pybind11"},
    {"setuptools", "setuptools"},
    // The last release whose pkg_resources stands alone, and still has its `packaging`.
    {"pkg_resources", "setuptools<70"},
    // Python 3.12 has removed it. This package is the standard library's last copy.
    {"imp", "zombie-imp"},
    {"torchvision", ""},
    // A project that declares torch may count on what torch depends on.
    {"filelock", "filelock"},
    {"jinja2", "jinja2"},
    {"fsspec", "fsspec"},
    {"networkx", "networkx"},
    {"sympy", "sympy"},
    {"typing_extensions", "typing_extensions"},
};

inline const BuildModule* build_module(std::string_view name) {
  for (const auto& each : kBuildModules) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

}  // namespace torchmend
