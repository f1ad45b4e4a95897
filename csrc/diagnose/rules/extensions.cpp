// What Python says when a package's compiled part is absent, or an operator was never registered.
#include "diagnose/name_list.hpp"
#include "diagnose/rules/rule.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kNotLoaded = "the extension {0} was not built, or failed to load";
constexpr std::string_view kEarlierError =
    "this only follows from a failed build of DeepSpeed's operator: read the first error above it, "
    "and run `ds_report` to compare nvcc's version with torch's CUDA";
constexpr std::string_view kImportIt =
    "the package hides the reason: find the import that it tries just before this check, run that "
    "by itself after `import torch`, and explain its error";
constexpr std::string_view kSourceFolder =
    "run Python from another folder than torch's sources; if you do, this torch was made for "
    "another Python, so install torch in a new environment";

// By custom, the name of a compiled module says so.
bool looks_compiled(std::string_view module) {
  const auto last = module.substr(module.rfind('.') + 1);
  return ends_with_any(last, {"_cuda", "_CUDA", "_C", "_ext", "_cpp", "_kernels"}) ||
         is_listed(
             last,
             "MultiScaleDeformableAttention DCNv3 DCNv4 dropout_layer_norm fused_dense_lib") ||
         contains(last, "_cuda_");
}

bool is_extension_module(const Record& record, const Match& match, Clue& clue) {
  const auto name = match.holes[0];
  const bool is_from_imp = contains(record.line(), "ImportError: No module named");
  if (!is_from_imp && !ends_with(name, "_plugin") && !looks_compiled(name)) return false;
  if (ends_with(name, "_plugin") && !is_from_imp) return true;
  return clue.name(Code::artifact_missing, name, match.fill("the extension {0} was not built"));
}

// Python ends the message with the file that it has imported the package from.
bool name_checkout(const Record& record, const Match& match, Clue& clue) {
  if (!looks_compiled(match.holes[0]) || contains(record.line(), "from `torch.")) return false;
  const auto line = before(record.evidence, "__init__.py)");
  if (line.size() == record.evidence.size() || !contains(line, "(") ||
      contains(line, "-packages")) {
    return true;
  }
  clue.diagnostic.help = formatted(
      "Python took the package from its sources in {}; if it is installed, these shadow it, so run "
      "from another folder; otherwise run `pip install --no-build-isolation -e .` in the folder of "
      "their setup.py",
      line.substr(line.rfind('(') + 1));
  return true;
}

bool name_swallowed_import(std::string_view name, Clue& clue) {
  clue.diagnostic.help = formatted(
      "its import most likely failed inside a `try`: run `python -c \"import torch, {}\"` to see "
      "why, and explain that. If there is no such module, build or install the project that "
      "provides it",
      name);
  return clue.name(Code::artifact_missing, name,
                   formatted("the extension {} was not built, or failed to load", name));
}

// Only a name that the code uses as a module counts, and not a variable such as use_cuda.
bool is_undefined_module(const Record& record, const Match& match, Clue& clue) {
  const std::string name(match.holes[0]);
  const bool is_used_so = contains(record.preceding, name + ".");
  const bool is_shown = contains(record.preceding, name);
  const bool is_variable =
      starts_with_any(name, {"use_", "is_", "has_", "with_", "no_", "file_", "to_"});
  return (is_used_so ? looks_compiled(name) || ends_with_any(name, {"_kernel", "_ops", "_backend"})
                     : !is_shown && !is_variable && ends_with(name, "_cuda")) &&
         name_swallowed_import(name, clue);
}

// The fallback of such a `try` is often `module = None`, and the traceback shows the call.
bool is_module_set_to_none(const Record& record, const Match& match, Clue& clue) {
  const auto at = record.preceding.rfind(formatted(".{}(", match.holes[0]));
  if (at == std::string_view::npos) return false;
  auto begin = at;
  while (begin > 0 && is_identifier_char(record.preceding[begin - 1])) --begin;
  const auto name = record.preceding.substr(begin, at - begin);
  return looks_compiled(name) && name_swallowed_import(name, clue);
}

bool name_unloaded_operator(const Record& /*record*/, const Match& match, Clue& clue) {
  clue.diagnostic.help = match.fill(
      "load its library first, by load() or by importing the package that provides `{0}`. If you "
      "do, it failed to load or is of another release: look for a warning above, import its "
      "compiled module by itself to see why, and build it again for this torch");
  return true;
}

bool is_custom_operator(const Record& /*record*/, const Match& match, Clue& /*clue*/) {
  return !starts_with_any(match.holes[0], {"aten::", "quantized::"});
}

}  // namespace

Rules extension_rules() {
  return {
      {Code::module_init_missing,
       "does not define module export function ({w})|does not define init function ({w})", "{0}",
       "the library does not define {0}"},
      {Code::module_not_registered, "No module named {w}", "{0}",
       "{0} was imported by name, but torch does not register what it loads", is_extension_module,
       Weight::consequence},
      {Code::artifact_missing, "cannot import name {w}", "{0}", kNotLoaded, name_checkout,
       Weight::consequence},
      {Code::artifact_missing, "NameError: name {w} is not defined", "", "", is_undefined_module,
       Weight::consequence},
      {Code::artifact_missing, "`NoneType` object has no attribute {w}", "", "",
       is_module_set_to_none, Weight::consequence},
      {Code::artifact_missing,
       "kernels could not be loaded|kernels are not installed|CUDA extension not installed|"
       "CUDA extension is not installed|extension could not be loaded",
       "", "a package's extension was not built, or failed to load", advise<kImportIt>,
       Weight::last_resort},
      {Code::artifact_missing, "object has no attribute `ds_opt_", "cpu_adam",
       "DeepSpeed's operator for the CPU was not built", advise<kEarlierError>,
       Weight::last_resort},
      {Code::artifact_missing, "Failed to load PyTorch C extensions", "torch._C",
       "torch did not find its own compiled part", advise<kSourceFolder>},
      {Code::module_not_registered, "`_OpNamespace` {w} object has no attribute {w}", "{0}::{1}",
       "no library that registers the operator {0}::{1} has been loaded", name_unloaded_operator,
       Weight::consequence},
      {Code::module_not_registered, "Could not run {w} with arguments from the `CUDA` backend",
       "{0}", "the operator {0} has no CUDA kernel, as when its library was built without one",
       is_custom_operator, Weight::consequence},
      {Code::module_not_registered,
       "No such operator {w}|RuntimeError: operator {w} does not exist", "{0}",
       "no library that registers the operator {0} has been loaded", nullptr, Weight::consequence},
  };
}

}  // namespace torchmend::logs
