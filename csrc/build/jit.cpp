#include "build/jit.hpp"

#include "build/capture.hpp"
#include "build/dependencies.hpp"
#include "build/mender.hpp"
#include "build/narrowing_guard.hpp"
#include "build/opener.hpp"
#include "build/outcome.hpp"
#include "build/speedup.hpp"
#include "build/workshop.hpp"
#include "cache/history.hpp"
#include "cache/keys.hpp"
#include "cache/lease.hpp"
#include "cache/shared_failure.hpp"
#include "cache/upkeep.hpp"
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
        opener_(request_, machine, loader, plan_.steps.back().output),
        plan_facts_(plan_facts(machine, request_, plan_)),
        facts_(plan_facts_) {
    append(facts_, source_facts(machine, plan_, plan_.steps));
    key_ = key_of(machine, facts_);
  }

  JitResult run() {
    if (std::any_of(plan_.steps.begin(), plan_.steps.end(), has_side_files)) {
      throw LeftToTorch("files beside the objects");
    }
    auto result = opener_.result(guarded([&] { return obtain(); }));
    finish_report(request_, machine_, result.report);
    if (has_built_) keep_under_cap(machine_.store);
    return result;
  }

 private:
  Report obtain() {
    if (auto report = opener_.open_cached(key_, plan_)) return *report;
    if (machine_.settings.no_compile) {
      return opener_.load_error().empty() ? miss() : report_on_log(opener_.load_error(), true);
    }
    const auto lease_key =
        machine_.store.key({key_, std::to_string(static_cast<int>(machine_.settings.repair))});
    Lease lease(machine_.store, lease_key);
    Strings awaited;
    const auto on_wait = [&](const LeaseOwner& owner) {
      if (has(awaited, owner.token)) return;
      awaited.push_back(owner.token);
      console_.notice(
          formatted("waiting for {}, which is building '{}'", owner.description, request_.name));
    };
    for (bool is_builder = false; !is_builder;) {
      is_builder = lease.acquire_or_wait(on_wait);
      if (auto report = opener_.open_cached(key_, plan_)) return *report;
      if (auto report = shared_failure(machine_, lease_key, plan_.directory, awaited,
                                       request_.is_first_call)) {
        return *report;
      }
    }
    auto report = build(lease);
    // A failure at load is each process's own, and so is an interrupt. The objects are cached.
    if (!report.ok && !report.failed_at_load && !contains(report.log, "interrupted by user")) {
      save_log(request_, machine_, report);
      share_failure(machine_, lease_key, lease.token(), report, failed_inputs_);
    }
    return report;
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

  // Published before it is opened: its initialisers may wait for the other ranks to load it.
  void deliver(Workshop& workshop, const Manifest& manifest, const Records& rows, Lease& lease,
               Attempt& attempt) {
    auto& store = machine_.store;
    const bool is_trusted = workshop.restless_file().empty() && manifest.gap().empty();
    // This also saves the first warm load from looking through torch's headers.
    const auto published =
        is_trusted &&
                first_change(machine_, manifest, plan_.directory, Trees::if_sources_were_saved)
                    .empty()
            ? publish(store, "libraries", key_, workshop.stage_result(manifest, rows))
            : "";
    lease.announce_result();
    auto failure = opener_.open(workshop.stage_result(manifest, rows));
    if (!failure) return;
    if (!published.empty() && !failure->is_final) discard(store, published);
    attempt.log += failure->text + "\n";
    failure->inputs = manifest;
    attempt.failures.push_back(*failure);
  }

  Report build(Lease& lease) {
    const auto reasons = reasons_to_build(machine_, request_.name, plan_.directory, facts_);
    has_built_ = true;
    loader_.before_build();
    const Runner runner{request_, machine_, console_};
    const Memory memory(machine_, plan_, plan_facts_);
    Workshop workshop(runner);
    Mender mender(request_, machine_, plan_);
    const auto make_and_load = [&](const Plan& plan) {
      auto attempt = workshop.make(plan);
      if (attempt.failures.empty()) {
        // The repairs are part of the result, so it also depends on what made them necessary.
        auto manifest = workshop.manifest();
        manifest.add_inputs_of(mender.failed_inputs());
        auto rows = opener_.rows_about(plan, mender.report_on_success());
        append(rows, speed_rows(speed_of(machine_.settings, plan)));
        deliver(workshop, manifest, rows, lease, attempt);
      }
      return attempt;
    };
    const auto execute = [&](const Plan& plan) {
      return with_full_headers_in_reserve(machine_, plan, plan_facts_, make_and_load);
    };
    auto report = mender.build(execute, memory.recall());
    memory.keep(mender.lessons());
    failed_inputs_ = mender.failed_inputs();
    if (!report.ok) return report;
    if (!workshop.restless_file().empty()) {
      console_.notice(formatted("{} kept changing during the build, so '{}' may not match it",
                                workshop.restless_file(), request_.name));
    }
    if (const auto gap = workshop.manifest().gap(); request_.verbose && !gap.empty()) {
      console_.echo(formatted("torchmend: '{}' is not cached: {}\n", request_.name, gap));
    }
    auto rows = opener_.result({}).inputs;
    append(rows, facts_);
    record_build(machine_, request_.name, plan_.directory, reasons, rows);
    return report;
  }

  Request request_;
  Machine& machine_;
  const Console& console_;
  const Loader& loader_;
  Plan plan_;
  Opener opener_;
  Records plan_facts_;
  Records facts_;
  std::string key_;
  Manifest failed_inputs_;
  bool has_built_ = false;
};

}  // namespace

JitResult load_extension(Request request, Machine& machine, const Console& console,
                         const Loader& loader) {
  return Jit(std::move(request), machine, console, loader).run();
}

}  // namespace torchmend
