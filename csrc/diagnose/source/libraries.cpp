#include "diagnose/source/libraries.hpp"

#include "diagnose/text/names.hpp"
#include "util/text.hpp"

namespace torchmend::logs {

Owner owner_of(std::string_view file) {
  const auto path = replace_all(replace_all(file, "\\", "/"), "/cccl/", "/");
  if (ends_with_any(path, {".cu", ".cpp", ".cc", ".c", ".hip"})) return Owner::user;
  if (contains_any(path, {"include/cutlass/", "include/cute/"})) return Owner::cutlass;
  if (contains_any(path, {"include/cub/", "/cub/block/", "/cub/device/", "/cub/util_"})) {
    return Owner::cub;
  }
  if (contains(path, "include/thrust/")) return Owner::thrust;
  if (contains(path, "include/pybind11/")) return Owner::pybind11;
  if (contains_any(path, {"torch/include/", "include/ATen/", "include/c10/"})) return Owner::torch;
  if (contains_any(path,
                   {"include/crt/", "include/cuda/std/", "include/cuda_fp", "include/cuda_bf"})) {
    return Owner::toolkit;
  }
  const auto in_include = after(path, "usr/include/");
  const bool is_of_libc =
      contains(path, "/bits/") ||
      is_one_of(in_include, {"stdlib.h", "stdio.h", "math.h", "wchar.h", "string.h"});
  const bool is_of_compiler = contains_any(
      path, {"include/c++/", "/lib/gcc/", "/lib64/gcc/", "/lib/clang/", "/MSVC/", "/ucrt/"});
  return is_of_libc || is_of_compiler ? Owner::system : Owner::user;
}

bool looks_like_library(std::string_view file) {
  return owner_of(file) != Owner::user ||
         contains_any(file, {"/usr/include/", "/include/python3", "-linux/include/"});
}

std::string_view library_of_name(std::string_view name) {
  name = without_keywords(name);
  const auto space = before(name, "::");
  if (space == "cute" || space == "cutlass" || starts_with_any(name, {"CUTE_", "CUTLASS_"})) {
    return "CUTLASS";
  }
  if (space == "cub" || starts_with(name, "CUB_") || contains(name, "::cub")) return "CUB";
  return space == "thrust" || starts_with(name, "THRUST_") ? "Thrust" : "";
}

std::string_view library_of_file(std::string_view file) {
  const auto owner = owner_of(file);
  if (owner == Owner::cutlass) return "CUTLASS";
  if (owner == Owner::cub) return "CUB";
  return owner == Owner::thrust ? "Thrust" : "";
}

}  // namespace torchmend::logs
