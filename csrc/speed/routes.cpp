#include "speed/routes.hpp"

#include <future>

#include "cache/keys.hpp"
#include "cache/lease.hpp"
#include "speed/full_header.hpp"
#include "speed/narrow/doubts.hpp"
#include "speed/narrowed_compile.hpp"
#include "speed/narrowed_header.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr std::string_view kMakeFull = "--make-full-header";
constexpr std::string_view kMakeNarrowed = "--make-narrowed-header";

// The fastest route that has not let this file down.
enum class Route { narrowed_header, narrowed, full };

class Router {
 public:
  Router(const Compilation& compilation, const Brief& brief)
      : compilation_(compilation), machine_(compilation.machine), brief_(brief) {
    if (!compilation.step().runs_nvcc()) {
      prefix_ = read_prefix(machine_.system, compilation.plan.directory, compilation.step());
    }
  }

  Exit run() {
    if (machine_.settings.speed != SpeedLevel::max || is_plainly_doubtful()) return full();
    // Not by the file's content, or every edit would pay for the failed attempt again.
    const auto key = key_of(machine_, step_facts(machine_, compilation_.plan, compilation_.step()));
    const auto known = machine_.store.recall("speed", key).value_or(Records{});
    next_ = static_cast<Route>(
        std::min<std::int64_t>(number_field(record_tagged(known, "route"), 1), 2));
    if (next_ == Route::full) return full();

    const auto attempt = narrowed();
    if (attempt && attempt->status == 0) return *attempt;
    auto exit = full(!attempt);
    const bool was_starved =
        attempt &&
        (attempt->status > 128 || contains_any(attempt->output, {"Killed", "No space left"}));
    if (attempt && exit.status == 0 && !was_starved) {
      machine_.store.remember("speed", key, {{"route", std::to_string(static_cast<int>(next_))}});
    }
    return exit;
  }

 private:
  using Use = std::function<std::optional<Exit>(const Compilation&, const Entry&)>;
  using Otherwise = std::function<std::optional<Exit>()>;

  // Finding this out after preprocessing would add a sixth to the file's build.
  bool is_plainly_doubtful() const {
    const auto& step = compilation_.step();
    const auto source =
        machine_.system.read(path::join(compilation_.plan.directory, step.source()));
    return !may_narrow(step) || spells_out_doubt(logical_lines(source.value_or("")));
  }

  std::optional<Exit> narrowed() {
    const auto as_text = [&]() -> std::optional<Exit> {
      next_ = Route::full;
      if (compilation_.step().runs_nvcc())
        return compile_narrowed_cuda(compilation_, brief_.launcher);
      return compile_narrowed(compilation_);
    };
    try {
      // The flag that names a file of the entry cannot hold a comma.
      if (next_ != Route::narrowed_header || !prefix_ || compilation_.is_clang() ||
          contains(brief_.work, ",")) {
        return as_text();
      }
      next_ = Route::narrowed;
      return with_header(HeaderKind::narrowed, true, compile_with_narrowed_header, as_text);
    } catch (const NeedsFullHeaders& doubt) {
      next_ = Route::full;
      return Exit{1, doubt.what()};
    }
  }

  Exit full(bool may_make = true) {
    const auto plain = [&] { return compilation_.run(texts_of(compilation_.step().command)); };
    if (!prefix_) return plain();
    const auto use = [&](const Compilation& compilation,
                         const Entry& entry) -> std::optional<Exit> {
      if (auto exit = compile_with_full_header(compilation, entry)) return exit;
      auto exit = plain();
      if (exit.status == 0) discard(machine_.store, entry.folder);
      return exit;
    };
    return with_header(HeaderKind::full, may_make, use, plain).value_or(Exit{1});
  }

  std::optional<Exit> with_header(HeaderKind kind, bool may_make, const Use& use,
                                  const Otherwise& otherwise) {
    const SharedHeaders headers(compilation_, prefix_.value_or(Prefix{}), kind);
    std::optional<Exit> exit;
    const auto try_entries = [&] {
      return headers.find(
          [&](const Entry& entry) { return (exit = use(compilation_, entry)).has_value(); });
    };
    if (try_entries()) return exit;

    Demand demand(machine_.store, headers.family(), brief_.outlook);
    Lease lease(machine_.store, headers.family());
    const auto when = may_make ? demand.when_to_make() : When::never;
    if (when == When::never || !lease.acquire_if_free()) {
      exit = otherwise();
      if (exit && exit->status == 0 && when == When::never) demand.note_build();
      return exit;
    }
    demand.note_making();
    const Invocation maker{
        Strings{brief_.launcher,
                std::string(kind == HeaderKind::full ? kMakeFull : kMakeNarrowed)} +
            texts_of(compilation_.step().command),
        machine_.context.environment, compilation_.plan.directory};
    // Its destructor waits, so that no process outlives the build.
    const auto made = std::async(std::launch::async, [&] { machine_.system.run(maker); });
    if (when == When::before) made.wait();
    return when == When::before && try_entries() ? exit : otherwise();
  }

  const Compilation& compilation_;
  Machine& machine_;
  const Brief& brief_;
  std::optional<Prefix> prefix_;
  Route next_ = Route::full;  // what to remember if the attempt under way fails
};

}  // namespace

Exit compile_fastest(const Compilation& compilation, const Brief& brief) {
  return Router(compilation, brief).run();
}

Exit make_header(const Compilation& compilation, std::string_view task) {
  const auto prefix =
      read_prefix(compilation.machine.system, compilation.plan.directory, compilation.step());
  if (!prefix) return {};
  const bool is_full = task == kMakeFull;
  const SharedHeaders headers(compilation, *prefix,
                              is_full ? HeaderKind::full : HeaderKind::narrowed);
  (is_full ? make_full_header : make_narrowed_header)(compilation, headers);
  return {};
}

}  // namespace torchmend
