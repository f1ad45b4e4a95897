#include "toolchain/compilers.hpp"

#include "sys/elf.hpp"
#include "toolchain/platform.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// g++, g++-12, clang++-19, x86_64-conda-linux-gnu-g++; no cross compilers.
bool is_compiler_name(std::string_view name) {
  if (starts_with(name, kProcessor) && contains(name, "-gnu-")) name = after(name, "-gnu-");
  const auto suffix = after(name, "++");
  return contains(name, "++") && is_one_of(before(name, "++"), {"c", "g", "clang"}) &&
         suffix.find_first_not_of("-.0123456789") == std::string_view::npos;
}

Strings compiler_folders(Machine& machine) {
  auto folders = machine.path_list("PATH");
  for (const auto& prefix : machine.environment_prefixes()) {
    add_once(folders, path::join(prefix, "bin"));
  }
  add_once(folders, "/usr/bin");
  const auto add_each = [&](const char* parent, const char* prefix, const char* bin) {
    for (const auto& root : machine.system.children(parent, prefix)) {
      folders.push_back(path::join(root, bin));
    }
  };
  add_each("/opt/rh", "", "root/usr/bin");
  add_each("/opt", "gcc", "bin");
  add_each("/usr/local", "gcc", "bin");
  add_each("/usr/lib", "llvm", "bin");
  return folders;
}

Command flags_in(Machine& machine, const std::string& variable) {
  return split_command("nvcc " + machine.context.variable(variable)).value_or(literals({"nvcc"}));
}

std::optional<std::string> host_in(Machine& machine, const std::string& variable) {
  if (variable == "NVCC_CCBIN") return machine.context.variable(variable);
  return last_value(parse_options(flags_in(machine, variable), Dialect::nvcc), "-ccbin");
}

int newest_glibcxx(System& system, const std::string& library) {
  std::int64_t newest = 0;
  for (const auto& version : read_elf(system, library).value_or(ElfLibrary{}).versions) {
    newest = std::max(newest, leading_number(after(version, "GLIBCXX_3.4.")).value_or(0));
  }
  return static_cast<int>(newest);
}

}  // namespace

std::string Compiler::label() const {
  return version ? formatted("{} {} ({})", is_clang ? "clang" : "gcc", version->text(), path)
                 : path;
}

Compiler inspect_compiler(Machine& machine, const std::string& program) {
  Compiler compiler{machine.which(program)};
  if (compiler.path.empty()) return {program, false, std::nullopt, "it was not found"};
  const auto answer = machine.ask({{compiler.path, "-dM", "-E", "-x", "c++", "/dev/null"}});
  if (answer.status != 0) {
    compiler.problem = contains(answer.output, "cc1plus")
                           ? "it has no cc1plus, so it compiles C alone"
                           : formatted("it does not run: {}", before(answer.output, "\n"));
    return compiler;
  }
  const auto macro = [&](std::string_view name) {
    return before(after(answer.output, formatted("#define {} ", name)), "\n");
  };
  compiler.is_clang = !macro("__clang_major__").empty();
  compiler.version = Version::parse(
      compiler.is_clang ? formatted("{}.{}", macro("__clang_major__"), macro("__clang_minor__"))
                        : formatted("{}.{}", macro("__GNUC__"), macro("__GNUC_MINOR__")));
  return compiler;
}

const Compilers& find_compilers(Machine& machine) {
  return machine.once<Compilers>("compilers", [&] {
    Compilers compilers;
    Strings seen;
    for (const auto& folder : compiler_folders(machine)) {
      auto files = machine.system.children(folder);
      // g++ makes a better label than the c++ that links to it.
      std::stable_partition(files.begin(), files.end(),
                            [](const std::string& file) { return !ends_with(file, "c++"); });
      for (const auto& file : files) {
        if (!is_compiler_name(path::name(file)) || !machine.system.is_program(file)) continue;
        const auto real = machine.system.real_path(file);
        if (has(seen, real) || is_launcher(real)) continue;
        seen.push_back(real);
        const auto compiler = inspect_compiler(machine, file);
        const auto is_twin = [&](const Compiler& other) {
          return path::parent(other.path) == folder && other.is_clang == compiler.is_clang &&
                 other.version == compiler.version;
        };
        if (std::none_of(compilers.begin(), compilers.end(), is_twin)) {
          compilers.push_back(compiler);
        }
      }
    }
    const auto rank = [](const Compiler& compiler) {
      return std::make_tuple(!compiler.problem.empty(), compiler.is_clang,
                             -compiler.version.value_or(Version{}).major_part());
    };
    std::stable_sort(compilers.begin(), compilers.end(),
                     [&](const Compiler& a, const Compiler& b) { return rank(a) < rank(b); });
    return compilers;
  });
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

std::string host_compiler_of(Machine& machine, const Step& step) {
  if (!step.runs_nvcc()) return step.program();
  const auto variable = variable_naming_host(machine, step);
  const auto host = variable.empty() ? last_value(step.options(), "-ccbin").value_or("gcc")
                                     : host_in(machine, variable).value_or("");
  return machine.system.is_directory(host) ? path::join(host, "gcc") : host;
}

Environment variables_without_host(Machine& machine) {
  Environment changes;
  for (const auto* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (!host_in(machine, name)) continue;
    changes[name] = after(render(without(flags_in(machine, name), Dialect::nvcc, {"-ccbin"})), " ");
  }
  return changes;
}

Strings default_library_folders(Machine& machine, const std::string& compiler) {
  const auto answer = machine.ask({{compiler, "-print-search-dirs"}});
  Strings folders;
  for (const auto& folder : split(before(after(answer.output, "libraries: ="), "\n"), ":")) {
    if (machine.system.is_directory(folder)) add_once(folders, machine.system.real_path(folder));
  }
  return folders;
}

int linked_libstdcxx(Machine& machine, const std::string& compiler) {
  const auto answer = machine.ask({{compiler, "-print-file-name=libstdc++.so"}});
  return newest_glibcxx(machine.system, std::string(trim(answer.output)));
}

int loaded_libstdcxx(Machine& machine) {
  return newest_glibcxx(machine.system, machine.system.mapped_library("libstdc++.so.6"));
}

}  // namespace torchmend
