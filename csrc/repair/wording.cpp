#include "repair/wording.hpp"

#include "model/build_modules.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

std::string prepending(const std::string& variable, const std::string& folder) {
  return formatted("export {0}={1}${{{0}:+:${0}}}", variable, shell_quote(folder));
}

std::string describe(Role role, const Compiler& compiler) {
  return formatted(role == Role::nvcc_host ? "gave nvcc {} with -ccbin" : "compiled with {}",
                   compiler.label());
}

Change noting(const Plan& plan, const UseToolkit& fix) {
  return {plan, "used " + fix.toolkit.label(), "export CUDA_HOME=" + shell_quote(fix.toolkit.root)};
}

Change noting(const Plan& plan, const SupplyModule& fix) {
  if (fix.name == "torchmend") {
    return {plan, "offered the build the running torchmend",
            "name a folder that has a fitting wheel of torchmend with --find-links"};
  }
  const auto requirement = build_module(fix.name)->requirement;
  return {plan, formatted("supplied {} to the build alone", fix.name),
          formatted("add \"{}\" to build-system.requires in the project's pyproject.toml",
                    requirement.empty() ? fix.name : std::string(requirement))};
}

std::string linked_name(const ExposeLibrary& fix) {
  const auto names = library_file_names(fix.name);
  return fix.library.soname.empty() ? names.back() : names.front();
}

std::string lasting_link(const ExposeLibrary& fix, Code cause, bool needs_rpath) {
  if (cause == Code::library_corrupt) {
    return "reinstall the package that the damaged file belongs to";
  }
  const auto& file = fix.library.path;
  const auto folder = path::parent(file);
  const auto rpath = needs_rpath ? " -Wl,-rpath," + shell_quote(folder) : "";
  const bool has_linked_name = path::name(file) == linked_name(fix);
  // LIBRARY_PATH is searched after the system's folders and every -L, so it cannot outrank them.
  if (fix.must_come_first && has_linked_name) {
    return formatted("start the link flags with -L{}{}", shell_quote(folder), rpath);
  }
  if (fix.must_come_first) {
    return formatted(
        "install CUDA {}'s development files for -l{}, or start the link flags with {}{}",
        fix.library.cuda_major, fix.name, shell_quote(file), rpath);
  }
  if (has_linked_name) {
    return prepending("LIBRARY_PATH", folder) +
           (needs_rpath ? "; " + prepending("LD_RUN_PATH", folder) : "");
  }
  return formatted("install the library's development package, or replace -l{} by {}{}", fix.name,
                   shell_quote(file), rpath);
}

}  // namespace torchmend
