#include "frontends/load/load_job.hpp"

#include "cache/history.hpp"
#include "cache/shared_failure.hpp"
#include "engine/look_ahead.hpp"
#include "engine/reports.hpp"
#include "frontends/load/build_folder.hpp"
#include "frontends/load/cached_builder.hpp"
#include "frontends/load/inline_places.hpp"
#include "frontends/torch/capture.hpp"
#include "frontends/torch/commands.hpp"
#include "model/stored.hpp"
#include "patch/patch.hpp"
#include "storage/eviction.hpp"
#include "util/format.hpp"

namespace torchmend {

// What exists only in the process that builds.
struct LoadJob::Build {
  explicit Build(LoadJob& job)
      : reasons(
            reasons_to_build(job.machine_, job.request_.name, job.plan_.directory, job.key_.facts)),
        failures(job.machine_, job.plan_, job.key_.plan_facts),
        builder({job.request_, job.machine_, job.console_, nullptr, &job.guesses_}),
        loop(job.request_, job.machine_, job.plan_, build_commands()) {
    loop.start(failures.recall());
  }

  Strings reasons;
  FailureCache failures;
  CachedBuilder builder;
  RepairLoop loop;
  Attempt attempt;        // the one in progress
  std::string published;  // its entry in the cache
};

LoadJob::LoadJob(Request request, Machine& machine, Console console)
    : request_(std::move(request)),
      machine_(machine),
      console_(std::move(console)),
      plan_(capture(request_, machine)),
      loader_(request_, machine, plan_),
      key_(machine, request_, plan_) {
  console_.echo = [echo = console_.echo](std::string_view text) {
    echo(without_hashed_names(text));
  };
}

LoadJob::~LoadJob() = default;

LoadJob::Need LoadJob::resume(const std::optional<std::string>& load_error) {
  try {
    if (loader_.pending()) note_opening(load_error);
    while (!report_) {
      if (auto need = advance()) return *need;
    }
  } catch (const FileError& error) {
    report_ = report_on_file_error(error);
  }
  return result();
}

std::optional<LoadJob::Need> LoadJob::advance() {
  if (loader_.pending()) {
    if (!request_.is_executable) return *loader_.pending();
    note_opening(std::nullopt);
  } else if (!build_) {
    return look_in_cache();
  } else if (build_->loop.next_plan() != nullptr) {
    build_once();
  } else {
    report_ = end_build();
  }
  return std::nullopt;
}

// This runs again after each wait, and after taking the lease, because another process may just
// have published the library.
std::optional<LoadJob::Need> LoadJob::look_in_cache() {
  if (loader_.prepare_cached(key_.entry)) return std::nullopt;
  if (machine_.settings.no_compile) {
    report_ = load_error_.empty() ? cache_miss() : report_on_log(load_error_, true);
  } else if (lease_) {
    report_ =
        shared_failure(machine_, lease_->key(), plan_.directory, awaited_, request_.is_first_call);
  } else {
    lease_.emplace(machine_.store, key_.lease);
    return ReadScript{};
  }
  if (report_) return std::nullopt;
  if (is_builder_) {
    build_ = std::make_unique<Build>(*this);
    return RunTorchChecks{build_->loop.plan().choices.compilers.empty()};
  }
  is_builder_ = acquire_or_wait(*lease_, machine_, request_, console_, awaited_);
  return std::nullopt;
}

void LoadJob::build_once() {
  auto& builder = build_->builder;
  const auto& attempt = build_->attempt = builder.make(build_->loop.plan());
  if (build_->loop.would_repeat(attempt) || !attempt.failures.empty()) {
    return end_attempt(std::nullopt);
  }
  // The library is published before it is opened, because its initialisers may wait for the other
  // ranks to load it.
  const auto [rows, published] = publish_library(machine_, key_, builder, build_->loop);
  build_->published = published;
  lease_->announce_result();
  if (!loader_.prepare(builder.stage_result(rows))) end_attempt(Failure{std::nullopt, kVanished});
}

void LoadJob::echo_ahead_log() {
  const auto rows = machine_.store.recall("speed", key_.ahead_log).value_or(Rows{});
  if (rows.empty() || rows.front().empty()) return;
  console_.echo(formatted("{}torchmend route for {}: compiled ahead of its call\n",
                          rows.front().front(), request_.name));
  machine_.store.remember("speed", key_.ahead_log, {});
}

void LoadJob::note_opening(const std::optional<std::string>& error) {
  const auto failure = loader_.finish_opening(error);
  const auto& rows = loader_.entry().rows;
  if (loader_.pending()) return;
  if (build_) {
    end_attempt(failure);
  } else if (!failure) {
    report_ = Report{true, diagnostics_in(rows), repairs_in(rows)};
    // An entry keeps only the errors that were repaired, and an older one does not say so.
    for (auto& error : report_->diagnostics) error.is_repaired = true;
    if (!report_->repairs.empty()) mark_patches_used(machine_.store, request_.name);
    if (request_.verbose) echo_ahead_log();
  } else if (failure->is_final) {
    report_ = report_on_log(failure->text, true);
  } else if (failure->at_load) {
    load_error_ = failure->text;
  }
}

// `failure` is that of the library which the attempt has built.
void LoadJob::end_attempt(std::optional<Failure> failure) {
  auto& attempt = build_->attempt;
  if (failure) {
    if (!build_->published.empty() && !failure->is_final)
      discard(machine_.store, build_->published);
    failure->inputs = build_->builder.manifest();
    attempt.log += failure->text + "\n";
    attempt.failures.push_back(*failure);
  }
  build_->loop.observe(attempt);
}

Report LoadJob::end_build() {
  auto report = build_->loop.report();
  build_->failures.keep(build_->loop.repaired_failures());
  record_patch(machine_, request_, plan_, build_->loop.plan(), report);
  if (!report.ok) {
    // A failure to load, or an interrupt, may be particular to this process, so it is not shared.
    // The waiters can try cheaply, as the compiled objects are cached.
    if (report.failed_at_load || contains(report.log, "interrupted by user")) return report;
    report.log = without_hashed_names(report.log);
    save_log(request_, machine_, report);
    share_failure(machine_, lease_->key(), lease_->token(), report,
                  build_->loop.failed_inputs().without_gap());
    return report;
  }
  if (const auto& file = build_->builder.changed_input(); !file.empty()) {
    console_.notice(formatted("{} kept changing during the build, so '{}' may not match it", file,
                              request_.name));
  }
  auto rows = loader_.entry().rows;
  if (const auto gap = Manifest(rows).gap(); request_.verbose && !gap.empty()) {
    console_.echo(formatted("torchmend: '{}' is not cached: {}\n", request_.name, gap));
  }
  append(rows, key_.facts);
  record_build(machine_, request_.name, plan_.directory, build_->reasons, rows);
  return report;
}

Report LoadJob::cache_miss() {
  Diagnostic diagnostic{
      Code::cache_miss,
      formatted("'{}' is not in the cache, and TORCHMEND_NO_COMPILE forbids building it",
                request_.name),
      request_.name};
  diagnostic.notes = reasons_to_build(machine_, request_.name, plan_.directory, key_.facts);
  diagnostic.notes.push_back("looked in " + join(machine_.store.roots(), ", "));
  diagnostic.help =
      "load it once without TORCHMEND_NO_COMPILE, with the same paths, flags and cache";
  return {false, {diagnostic}};
}

LoadResult LoadJob::result() {
  LoadResult result{*report_, loader_.mapped()};
  if (!result.mapped.empty()) result.entry = loader_.entry();
  append(result.report.repairs, loader_.relocations());
  use_callers_names(request_, result.report);
  finish_report(request_, machine_, result.report);
  build_.reset();
  lease_.reset();
  if (is_builder_) keep_under_cap(machine_.store);
  return result;
}

}  // namespace torchmend
