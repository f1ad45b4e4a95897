#include "toolchain/driver.hpp"

#include "util/path.hpp"

namespace torchmend {
namespace {

Command flags_in(Machine& machine, const std::string& variable) {
  return split_command("nvcc " + machine.context.variable(variable)).value_or(literals({"nvcc"}));
}

std::optional<std::string> host_in(Machine& machine, const std::string& variable) {
  if (variable == "NVCC_CCBIN") return machine.context.variable(variable);
  return last_value(parse_options(flags_in(machine, variable), Dialect::nvcc), "-ccbin");
}

Driver host_driver(std::string name) {
  Driver driver{std::move(name), "c++", ".cpp", {"-E"}, {}, "@"};
  driver.host_compiler = [](Machine&, const Step& step) { return step.program(); };
  driver.set_host_compiler = [](Machine&, Plan&, Step& step, const std::string& compiler) {
    step.set_program(compiles_as_c(step) ? c_compiler_beside(compiler) : compiler);
  };
  return driver;
}

Driver make_gcc() {
  auto gcc = host_driver("gcc");
  gcc.warnings_excused_in_macros = {"implicit-fallthrough", "tautological-compare",
                                    "int-in-bool-context", "address"};
  gcc.flags_to_use_more_memory = {"--param", "ggc-min-heapsize=400000"};
  return gcc;
}

Driver make_clang() {
  auto clang = host_driver("clang");
  clang.warnings_excused_in_macros = split(
      "unused-command-line-argument parentheses-equality unused-value "
      "tautological-compare self-assign constant-logical-operand "
      "pointer-bool-conversion logical-op-parentheses bitwise-op-parentheses",
      " ");
  return clang;
}

Driver make_nvcc() {
  Driver nvcc{"nvcc", "cu", ".cu", {"--dryrun", "-c"}, {"-Xcompiler"}, "--options-file="};
  nvcc.flag_variables = split(
      "NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS INCLUDES PTXAS_FLAGS CUDAFE_FLAGS NVVM_FLAGS OCG_FLAGS",
      " ");
  nvcc.no_depfile_switch = "TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES";
  nvcc.keyed_tools = {"ptxas", "../nvvm/bin/cicc"};
  nvcc.other_tools = {"nvcc.profile", "cudafe++", "fatbinary", "../nvvm/libdevice/libdevice.10.bc"};
  nvcc.host_compiler = [](Machine& machine, const Step& step) {
    const auto variable = variable_naming_host(machine, step);
    const auto host = variable.empty() ? last_value(step.options(), "-ccbin").value_or("gcc")
                                       : host_in(machine, variable).value_or("");
    return machine.system.is_directory(host) ? path::join(host, "gcc") : host;
  };
  nvcc.set_host_compiler = [](Machine& machine, Plan& plan, Step& step,
                              const std::string& compiler) {
    step.remove({"-ccbin"});
    step.add({"-ccbin", compiler});
    step.forces_host = true;
    plan.environment = overlaid(plan.environment, variables_without_host(machine));
  };
  return nvcc;
}

}  // namespace

const Driver& driver_for(CompilerKind kind) {
  static const Driver drivers[] = {make_gcc(), make_clang(), make_nvcc()};
  return drivers[static_cast<int>(kind)];
}

const Driver& driver_of(const Step& step) {
  return driver_for(step.runs_nvcc() ? CompilerKind::nvcc : CompilerKind::gcc);
}

std::string host_compiler_of(Machine& machine, const Step& step) {
  return driver_of(step).host_compiler(machine, step);
}

void put_compiler(Machine& machine, Plan& plan, Step& step, const std::string& compiler) {
  driver_of(step).set_host_compiler(machine, plan, step, compiler);
}

bool compiles_as_c(const Step& step) {
  return step.compiles() && ends_with(step.source(), ".c") &&
         !contains(path::name(step.program()), "++");
}

bool is_c_compiled_as_cxx(const Step& step) {
  return step.kind == StepKind::cxx && ends_with(step.source(), ".c") && !compiles_as_c(step) &&
         !has_option(step.options(), "-x");
}

Step as_c(Step step) {
  step.edit([](const Option& option) -> std::optional<Strings> {
    if (option.name == "-c") return Strings{"-x", "c", "-c"};
    const bool is_for_cxx = option.name == "-std" && contains(option.value, "++");
    return is_for_cxx ? std::optional(Strings{}) : std::nullopt;
  });
  return step;
}

bool is_relocatable(const Step& step) {
  const auto options = step.options();
  return last_value(options, "-rdc") == "true" || has_option(options, "-dc") ||
         has_option(options, "--device-c");
}

std::string c_compiler_beside(const std::string& compiler) {
  const auto name =
      replace_all(replace_all(path::name(compiler), "clang++", "clang"), "g++", "gcc");
  return path::join(path::parent(compiler), replace_all(name, "c++", "cc"));
}

std::string variable_naming_host(Machine& machine, const Step& step) {
  const bool has_own = has_option(step.options(), "-ccbin");
  if (!step.runs_nvcc() || step.forces_host) return "";
  if (host_in(machine, "NVCC_APPEND_FLAGS")) return "NVCC_APPEND_FLAGS";
  if (has_own) return "";
  if (host_in(machine, "NVCC_PREPEND_FLAGS")) return "NVCC_PREPEND_FLAGS";
  if (machine.context.variable("NVCC_CCBIN").empty()) return "";
  // Old nvcc does not read this variable, and shows that by calling the plain gcc.
  Probe probe{{step.program(), "--dryrun", "-E", "-x", "cu", "/dev/null"}, "torchmend_probe.cu"};
  return contains(machine.ask(probe).output, "#$ gcc ") ? "" : "NVCC_CCBIN";
}

Environment variables_without_host(Machine& machine) {
  Environment changes;
  for (const auto* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (!host_in(machine, name)) continue;
    changes[name] = after(render(without(flags_in(machine, name), Dialect::nvcc, {"-ccbin"})), " ");
  }
  return changes;
}

}  // namespace torchmend
