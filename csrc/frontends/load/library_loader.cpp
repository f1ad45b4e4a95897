#include "frontends/load/library_loader.hpp"

#include <cerrno>
#include <utility>

#include "cache/lookup.hpp"
#include "frontends/load/build_folder.hpp"
#include "model/stored.hpp"
#include "preflight/preflight.hpp"
#include "speed/launcher_setup.hpp"
#include "sys/elf.hpp"
#include "toolchain/gpus.hpp"

namespace torchmend {
namespace {

struct PreloadRow {
  static constexpr const char* kTag = "preload";
  Strings libraries;
  auto fields() { return std::tie(libraries); }
};

// The GPUs by which a repair chose the architectures.
struct GpusRow {
  static constexpr const char* kTag = "gpus";
  std::string fingerprint;
  auto fields() { return std::tie(fingerprint); }
};

// The values of TORCH_CUDA_ARCH_LIST by which a repair chose them.
struct ListsRow {
  static constexpr const char* kTag = "lists";
  std::string values;
  auto fields() { return std::tie(values); }
};

// Marks a library whose __FILE__ is relative, as a shared cache has it.
struct RelativeRow {
  static constexpr const char* kTag = "relative";
  auto fields() { return std::tie(); }
};

}  // namespace

bool LibraryLoader::suits(const Entry& entry) {
  const auto repairs = repairs_in(entry.rows);
  const auto gpus = find_row<GpusRow>(entry.rows);
  const auto lists = find_row<ListsRow>(entry.rows);
  const bool needs_stock_paths =
      !machine_.settings.trust_shared_cache && !machine_.settings.no_compile;
  if (needs_stock_paths && find_row<RelativeRow>(entry.rows)) return false;
  return (!lists || lists->values == architecture_lists(machine_)) &&
         suits_narrowing(may_narrow(machine_.settings), entry.rows) &&
         std::all_of(
             repairs.begin(), repairs.end(),
             [&](const Repair& repair) { return machine_.settings.allows(repair.grade); }) &&
         (!gpus || gpus->fingerprint == find_gpus(machine_).fingerprint());
}

// True if the entry links a library of another major CUDA version, and a fresh build would not
// accept that. The right version may have been installed since the entry was built.
bool LibraryLoader::links_wrong_cuda(const Entry& entry) {
  const auto& cuda = machine_.context.torch.cuda;
  const auto needed = read_elf(machine_.system, entry.artifact()).value_or(ElfLibrary{}).needed;
  const bool mixes = std::any_of(needed.begin(), needed.end(), [&](const std::string& soname) {
    return cuda && starts_with_any(soname, {"libcudart.", "libcublas", "libnvrtc.", "libnpp"}) &&
           leading_number(after(soname, ".so.")).value_or(cuda->major_part()) != cuda->major_part();
  });
  const auto repairs = repairs_in(entry.rows);
  const auto is_risky = [](const Repair& repair) { return repair.grade == Grade::risky; };
  if (!mixes || std::any_of(repairs.begin(), repairs.end(), is_risky)) return false;
  Findings findings;
  check_libraries({request_, machine_, plan_}, findings);
  return std::any_of(findings.begin(), findings.end(), std::mem_fn(&Finding::blocks));
}

bool LibraryLoader::prepare(const Entry& entry) {
  std::optional<Installed> installed;
  try {
    installed = install(machine_, request_, plan_.steps.back().output, entry);
  } catch (const FileError& error) {
    if (error.number == ENOENT && ++lost_folders_ <= kMostLostFolders) return prepare(entry);
    throw;
  }
  if (!installed) return false;
  if (installed->repair) relocations_ = {*installed->repair};
  const auto preload = find_row<PreloadRow>(entry.rows).value_or(PreloadRow{});
  pending_ = {installed->hashed, installed->file, preload.libraries};
  entry_ = entry;
  return true;
}

bool LibraryLoader::prepare_cached(const std::string& key) {
  const auto take = [&](const Entry& each) {
    return suits(each) && !has(unloadable_, each.folder) && !links_wrong_cuda(each) &&
           prepare(each);
  };
  return find_cached_library(machine_, key, plan_, take).has_value();
}

std::optional<Failure> LibraryLoader::finish_opening(const std::optional<std::string>& error) {
  auto& system = machine_.system;
  const auto opened = *std::exchange(pending_, std::nullopt);
  const bool is_mapped = !error || !system.mapped_library(opened.hashed_file).empty();
  if (is_mapped) mapped_ = opened.hashed_file;
  if (!error) return std::nullopt;
  if (!is_mapped && !system.exists(opened.hashed_file) && ++lost_folders_ <= kMostLostFolders) {
    return prepare(entry_) ? std::nullopt : std::optional(Failure{std::nullopt, kVanished});
  }
  unloadable_.push_back(entry_.folder);
  return Failure{std::nullopt, replace_all(*error, opened.hashed_file, opened.file), true,
                 is_mapped};
}

Rows rows_about(Machine& machine, const Plan& plan, const Report& report) {
  auto rows = narrowing_rows(may_narrow(machine.settings, plan));
  rows.push_back(to_row(PreloadRow{plan.preload}));
  if (machine.settings.trust_shared_cache) rows.push_back(to_row(RelativeRow{}));
  if (plan.depends_on_gpus) rows.push_back(to_row(GpusRow{find_gpus(machine).fingerprint()}));
  if (plan.depends_on_architecture_list)
    rows.push_back(to_row(ListsRow{architecture_lists(machine)}));
  for (const auto& repair : report.repairs) rows.push_back(to_row(repair));
  // Warnings are about the builder's machine, and were given there.
  for (const auto& diagnostic : report.diagnostics) {
    if (diagnostic.severity == Severity::error) rows.push_back(to_row(diagnostic));
  }
  return rows;
}

}  // namespace torchmend
