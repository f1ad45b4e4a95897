#include "build/opener.hpp"

#include <cerrno>

#include "build/build_folder.hpp"
#include "build/outcome.hpp"
#include "build/speedup.hpp"
#include "cache/lookup.hpp"
#include "model/stored.hpp"
#include "preflight/preflight.hpp"
#include "sys/elf.hpp"
#include "toolchain/gpus.hpp"

namespace torchmend {

bool Opener::suits(const Entry& entry) {
  const auto repairs = repairs_in(entry.rows);
  const auto gpus = record_tagged(entry.rows, "gpus");
  return suits_speed(machine_.settings.speed, entry.rows) &&
         std::all_of(
             repairs.begin(), repairs.end(),
             [&](const Repair& repair) { return machine_.settings.allows(repair.grade); }) &&
         (gpus.empty() || field(gpus, 1) == find_gpus(machine_).fingerprint());
}

// It may have been linked before the right version of a library was installed.
bool Opener::links_wrong_cuda(const Entry& entry, const Plan& plan) {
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
  check_libraries({request_, machine_, plan}, findings);
  return std::any_of(findings.begin(), findings.end(), std::mem_fn(&Finding::blocks));
}

std::optional<Report> Opener::open_cached(const std::string& key, const Plan& plan) {
  std::optional<Failure> failure;
  const auto entry =
      find_valid_entry(machine_, "libraries", key, plan, plan.steps, [&](const Entry& each) {
        if (!suits(each) || has(unloadable_, each.folder) || links_wrong_cuda(each, plan))
          return false;
        failure = open(each);
        if (failure && failure->at_load && !failure->is_final) {
          unloadable_.push_back(each.folder);
          load_error_ = failure->text;
        }
        return !failure || failure->is_final;
      });
  if (!entry) return std::nullopt;
  if (failure) return report_on_log(failure->text, true);
  return Report{true, diagnostics_in(entry->rows), repairs_in(entry->rows)};
}

std::optional<Failure> Opener::open(const Entry& entry) {
  auto& system = machine_.system;
  for (int lost = 0;; ++lost) {
    std::optional<Installed> installed;
    try {
      installed = install(machine_, request_, file_name_, entry);
    } catch (const FileError& error) {
      if (error.number == ENOENT && lost < kMostLostFolders) continue;
      throw;
    }
    if (!installed) {
      return Failure{std::nullopt, "the library vanished or was damaged before it could be loaded"};
    }
    auto preload = record_tagged(entry.rows, "preload");
    if (!preload.empty()) preload.erase(preload.begin());
    const auto error = request_.is_executable
                           ? std::nullopt
                           : loader_.load(installed->pin, installed->file, preload);
    const bool is_mapped = !error || !system.mapped_library(installed->pin).empty();
    if (!is_mapped && !system.exists(installed->pin) && lost < kMostLostFolders) continue;
    if (is_mapped) result_ = {{}, installed->pin, entry.rows};
    if (installed->repair) placement_ = {*installed->repair};
    if (!error) return std::nullopt;
    return Failure{std::nullopt, replace_all(*error, installed->pin, installed->file), true,
                   is_mapped};
  }
}

Records Opener::rows_about(const Plan& plan, const Report& report) {
  Records rows{{"preload"}};
  append(rows.front(), plan.preload);
  if (plan.depends_on_gpus) rows.push_back({"gpus", find_gpus(machine_).fingerprint()});
  for (const auto& repair : report.repairs) rows.push_back(to_record(repair));
  // Warnings are about the builder's machine, and were given there.
  for (const auto& diagnostic : report.diagnostics) {
    if (diagnostic.severity == Severity::error) rows.push_back(to_record(diagnostic));
  }
  return rows;
}

JitResult Opener::result(Report report) const {
  append(report.repairs, placement_);
  return {std::move(report), result_.mapped, result_.inputs};
}

}  // namespace torchmend
