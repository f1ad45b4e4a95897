#include "build/jit.hpp"

#include <cerrno>

#include "build/build_folder.hpp"
#include "build/capture.hpp"
#include "build/mender.hpp"
#include "build/outcome.hpp"
#include "build/workshop.hpp"
#include "cache/history.hpp"
#include "cache/keys.hpp"
#include "cache/lease.hpp"
#include "cache/shared_failure.hpp"
#include "cache/upkeep.hpp"
#include "model/stored.hpp"
#include "toolchain/gpus.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

class Jit {
 public:
  Jit(Request request, Machine& machine, const Console& console, const Loader& loader)
      : request_(std::move(request)),
        machine_(machine),
        console_(console),
        loader_(loader),
        plan_(capture(request_, machine)),
        plan_facts_(plan_facts(machine, request_, plan_)),
        facts_(plan_facts_) {
    append(facts_, source_facts(machine, plan_, plan_.steps));
    key_ = key_of(machine, facts_);
  }

  JitResult run() {
    result_.report = guarded([&] { return obtain(); });
    append(result_.report.repairs, placement_);
    finish_report(request_, machine_, result_.report);
    return result_;
  }

 private:
  Report obtain() {
    if (auto report = from_cache()) return *report;
    if (machine_.settings.no_compile) return miss();
    const auto lease_key =
        machine_.store.key({key_, std::to_string(static_cast<int>(machine_.settings.repair))});
    Lease lease(machine_.store, lease_key);
    Strings awaited;
    const auto on_wait = [&](const LeaseOwner& owner) {
      awaited.push_back(owner.token);
      console_.notice(
          formatted("waiting for {}, which is building '{}'", owner.description, request_.name));
    };
    for (bool is_builder = false; !is_builder;) {
      is_builder = lease.acquire_or_wait(on_wait);
      if (auto report = from_cache()) return *report;
      if (auto report = shared_failure(machine_, lease_key, awaited, request_.is_first_call))
        return *report;
    }
    auto report = build();
    // A failure at load is each process's own, and so is an interrupt. The objects are cached.
    if (!report.ok && !report.failed_at_load && !contains(report.log, "interrupted by user")) {
      save_log(request_, machine_, report);
      share_failure(machine_, lease_key, lease.token(), report);
    }
    return report;
  }

  bool suits(const Entry& entry) {
    const auto repairs = repairs_in(entry.rows);
    const auto gpus = record_tagged(entry.rows, "gpus");
    return std::all_of(
               repairs.begin(), repairs.end(),
               [&](const Repair& repair) { return machine_.settings.allows(repair.grade); }) &&
           (gpus.empty() || field(gpus, 1) == find_gpus(machine_).fingerprint());
  }

  std::optional<Report> from_cache() {
    std::optional<Failure> failure;
    const auto entry =
        find_entry(machine_.store, "libraries", key_, plan_.directory, [&](const Entry& each) {
          if (!suits(each) || has(unloadable_, each.folder)) return false;
          failure = open(each);
          if (failure && !failure->is_final) unloadable_.push_back(each.folder);
          return !failure || failure->is_final;
        });
    if (!entry) return std::nullopt;
    if (failure) return report_on_log(failure->text, true);
    return Report{true, diagnostics_in(entry->rows), repairs_in(entry->rows)};
  }

  Report miss() {
    Diagnostic diagnostic{
        Code::cache_miss,
        formatted("'{}' is not in the cache, and TORCHMEND_NO_COMPILE forbids building it",
                  request_.name),
        request_.name};
    diagnostic.notes = reasons_to_build(machine_, request_.name, plan_.directory, facts_);
    diagnostic.notes.push_back("looked in " + join(machine_.store.roots(), ", "));
    diagnostic.help =
        "load it once without TORCHMEND_NO_COMPILE, with the same paths, flags and cache";
    return {false, {diagnostic}};
  }

  std::optional<Failure> open(const Entry& entry) {
    auto& system = machine_.system;
    const auto link = plan_.steps.size() - 1;
    for (int lost = 0;; ++lost) {
      std::optional<Installed> installed;
      try {
        installed = install(machine_, request_, plan_.steps.back().output, entry);
      } catch (const FileError& error) {
        if (error.number == ENOENT && lost < kMostLostFolders) continue;
        throw;
      }
      if (!installed)
        return Failure{link, "the library vanished or was damaged before it could be loaded"};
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

  Records rows_about(const Plan& plan, const Report& report) {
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

  Report build() {
    const auto reasons = reasons_to_build(machine_, request_.name, plan_.directory, facts_);
    loader_.before_build();
    const Runner runner{request_, machine_, console_};
    const Memory memory(machine_, plan_, plan_facts_);
    Workshop workshop(runner);
    Mender mender(request_, machine_, plan_);
    Entry staged;
    auto report = mender.build(
        [&](const Plan& plan) {
          auto attempt = workshop.make(plan);
          if (!attempt.failures.empty()) return attempt;
          staged = workshop.stage_result(rows_about(plan, mender.report_on_success()));
          if (const auto failure = open(staged)) {
            attempt.log += failure->text + "\n";
            attempt.failures.push_back(*failure);
          }
          return attempt;
        },
        memory.recall());
    memory.keep(mender.lessons(),
                [&](std::size_t step) { return workshop.inputs_of(mender.plan(), step); });
    if (!report.ok) return report;
    if (workshop.restless_file().empty()) {
      publish(machine_.store, "libraries", key_, staged);
    } else {
      console_.notice(formatted("{} kept changing during the build, so '{}' may not match it",
                                workshop.restless_file(), request_.name));
    }
    append(staged.rows, facts_);
    record_build(machine_, request_.name, plan_.directory, reasons, staged.rows);
    evict(machine_.store, machine_.settings.cache_size);
    return report;
  }

  Request request_;
  Machine& machine_;
  const Console& console_;
  const Loader& loader_;
  Plan plan_;
  Records plan_facts_;
  Records facts_;
  std::string key_;
  Strings unloadable_;
  Repairs placement_;
  JitResult result_;
};

}  // namespace

JitResult load_extension(Request request, Machine& machine, const Console& console,
                         const Loader& loader) {
  return Jit(std::move(request), machine, console, loader).run();
}

}  // namespace torchmend
