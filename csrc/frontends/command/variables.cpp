#include "frontends/command/variables.hpp"

#include "repair/cuda_home.hpp"
#include "repair/wording.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr const char* kList = "TORCH_CUDA_ARCH_LIST";

std::string variable(const Machine& machine, const Plan& plan, const std::string& name) {
  const auto found = plan.environment.find(name);
  return found != plan.environment.end() ? found->second : machine.context.variable(name);
}

std::string with_first(const Case& problem, const std::string& name, const std::string& first,
                       const std::string& separator = ":") {
  const auto rest = variable(problem.machine, problem.plan, name);
  if (rest.empty() || rest == first) return first;
  return starts_with(rest, first + separator) ? rest : first + separator + rest;
}

// True for "8.6", "9.0a+PTX" and a generation's name, such as "Ampere".
bool is_spelt_as_torch_wants(std::string_view entry) {
  const auto name = before(entry, "+");
  if (name.empty() || !is_one_of(entry.substr(name.size()), {"", "+PTX", "+Tegra", "+Tesla"})) {
    return false;
  }
  if (name[0] >= 'A' && name[0] <= 'Z') return std::all_of(name.begin(), name.end(), is_alpha);
  const auto arch = parse_arch(name);
  return arch && arch->text() == name;
}

// The list in torch's spelling; "" if it is spelt so already, or means nothing.
std::string respelt_list(const std::string& list) {
  const auto entries = split(list, "; ");
  if (std::all_of(entries.begin(), entries.end(), is_spelt_as_torch_wants)) return "";
  return arch_list_text(parse_arch_list(list).value_or(Archs{}));
}

// Finds the variables that no build could use as they stand.
Findings check_variables(const CheckInput& input) {
  auto& machine = input.machine;
  Findings findings;
  if (const auto list = variable(machine, input.plan, kList); !respelt_list(list).empty()) {
    findings.push_back(
        {{Code::arch_unsupported, formatted("torch does not accept {}='{}'", kList, list), list}});
  }
  // A toolkit of another version is not ruled out, since the command may run another torch.
  const auto home = variable(machine, input.plan, "CUDA_HOME");
  if (!home.empty() && home == machine.context.torch.cuda_home &&
      !machine.system.exists(path::join(home, "bin/nvcc"))) {
    if (const auto correction = correct_cuda_home(machine)) {
      findings.push_back({{Code::toolkit_not_found, correction->repair.cause, home}});
    }
  }
  return findings;
}

// The tools that a build would derive from the command's variables.
Tools tools_of_variables(const CheckInput& input, const Finding& finding) {
  auto& machine = input.machine;
  const auto value = [&](const char* name, const std::string& fallback) {
    const auto text = variable(machine, input.plan, name);
    return trim(text).empty() ? fallback : text;
  };
  const auto program = [&](const char* name, const std::string& fallback) {
    const auto words = literals(split(value(name, fallback), " "));
    return words[program_index(words)].text;
  };
  const auto code = finding.diagnostic.code;
  Tools tools;
  if (code == Code::compiler_too_new) {
    tools.suspects = {{Role::nvcc_host, program("CC", "gcc")}};
  } else if (code == Code::compiler_not_found || code == Code::compiler_too_old) {
    tools.suspects = {{Role::cxx, program("CXX", "c++")}};
  }
  const auto home = value("CUDA_HOME", machine.context.torch.cuda_home);
  tools.toolkit = inspect_toolkit(machine, home.empty() ? std::string(kNoToolkit) : home);
  tools.nvcc = path::join(tools.toolkit->root, "bin/nvcc");
  tools.searches_for_toolkit = true;
  tools.lacks_architectures = code == Code::arch_unset || !respelt_list(value(kList, "")).empty();
  tools.include_folders = split(value("CPATH", ""), ":");
  tools.libraries = {finding.diagnostic.subject};
  tools.jobs = static_cast<int>(
      leading_number(value("MAX_JOBS", "")).value_or(machine.system.self().processors));
  return tools;
}

std::string exporting(const Environment& values) {
  std::string command = "export";
  for (const auto& [name, value] : values) command += formatted(" {}={}", name, shell_quote(value));
  return command;
}

// Empty if the command has these values already.
Change set(const Case& problem, const Environment& values, const std::string& lasting) {
  auto plan = problem.plan;
  Strings changes;
  for (const auto& [name, value] : values) {
    const auto old = variable(problem.machine, plan, name);
    if (value == old) continue;
    plan.environment[name] = value;
    const bool is_longer = !old.empty() && ends_with(value, ":" + old);
    const auto shown = is_longer ? value.substr(0, value.size() - old.size() - 1) : value;
    changes.push_back(formatted("{}={}{}", name, shell_quote(shown), is_longer ? ":$" + name : ""));
  }
  if (changes.empty()) return {};
  return {plan, "gave the command " + join(changes, " "), lasting};
}

Change set(const Case& problem, const UseToolkit& fix) {
  Environment values{{"CUDA_HOME", fix.toolkit.root}};
  auto lasting = exporting(values);
  // Only a failed run shows that the command looks for nvcc by other means than CUDA_HOME.
  if (!problem.diagnostic().evidence.empty() && problem.machine.which("nvcc") != fix.toolkit.nvcc) {
    const auto bin = path::parent(fix.toolkit.nvcc);
    values["PATH"] = with_first(problem, "PATH", bin);
    lasting += "; " + prepending("PATH", bin);
  }
  return set(problem, values, lasting);
}

// Torch hands CC to nvcc. Other builds read one of the other two variables.
Change set(const Case& problem, const UseCompilers& fix) {
  const auto& [old, compiler] = fix.swaps.front();
  const auto beside = c_compiler_beside(compiler.path);
  const auto cc = problem.machine.system.is_program(beside) ? beside : compiler.path;
  Environment values{{"CC", cc}, {"CXX", compiler.path}};
  if (old.role == Role::nvcc_host) {
    values = overlaid(variables_without_host(problem.machine), {{"CC", cc}});
    values["CUDAHOSTCXX"] = compiler.path;
    values["NVCC_PREPEND_FLAGS"] = with_first(problem, "NVCC_PREPEND_FLAGS", "-ccbin " + cc, " ");
  }
  return set(problem, values, exporting(values));
}

Change set(const Case& problem, const UseArchitectures& fix) {
  const Environment values{{kList, arch_list_text(fix.archs)}};
  return set(problem, values, exporting(values));
}

Change set(const Case& problem, const AddHeaders& fix) {
  return set(problem, {{"CPATH", with_first(problem, "CPATH", fix.folder)}},
             prepending(fix.are_pythons ? "CPATH" : "CPLUS_INCLUDE_PATH", fix.folder));
}

Change set(const Case& problem, const ExposeLibrary& fix) {
  if (fix.must_come_first) return {};  // LIBRARY_PATH is searched last
  const auto view = problem.machine.store.view({{linked_name(fix), fix.library.path}});
  const bool needs_rpath = !fix.library.soname.empty() && !fix.library.is_stub &&
                           !has(system_library_folders(), path::parent(fix.library.path));
  return set(problem, {{"LIBRARY_PATH", with_first(problem, "LIBRARY_PATH", view)}},
             lasting_link(fix, problem.diagnostic().code, needs_rpath));
}

Change set(const Case& problem, const UseNinja& fix) {
  const auto view = problem.machine.store.view({{"ninja", fix.path}});
  return set(problem, {{"PATH", with_first(problem, "PATH", view)}},
             prepending("PATH", path::parent(fix.path)));
}

Change set(const Case& problem, const LimitJobs& fix) {
  const auto jobs = std::to_string(fix.jobs);
  return set(problem, {{"MAX_JOBS", jobs}, {"CMAKE_BUILD_PARALLEL_LEVEL", jobs}},
             formatted("export MAX_JOBS={0} CMAKE_BUILD_PARALLEL_LEVEL={0}", jobs));
}

// torch is lent by each build itself, and a command that runs only once cannot be given a module.
// A removed name is never given to a whole command, whose other libraries would see it too.
Change set(const Case& problem, const SupplyModule& fix) {
  if (contains(fix.name, ".")) return {};
  return fix.name == "torch" || problem.finding.blocks ? Change{} : noting(problem.plan, fix);
}

template <typename OtherFix>
Change set(const Case& /*problem*/, const OtherFix& /*fix*/) {
  return {};
}

}  // namespace

FrontEnd command_variables(const Strings& supplied_modules) {
  const auto apply = [&supplied_modules](const Case& problem, const Fix& fix) -> Change {
    const auto* module = fix.as<SupplyModule>();
    if (module != nullptr && has(supplied_modules, module->name)) return {};
    return std::visit([&](const auto& what) { return set(problem, what); }, fix.what);
  };
  return {tools_of_variables, apply, check_variables};
}

}  // namespace torchmend
