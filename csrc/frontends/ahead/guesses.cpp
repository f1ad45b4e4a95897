#include "frontends/ahead/guesses.hpp"

#include <future>

#include "frontends/load/guessed_load.hpp"
#include "frontends/setuptools/extension_build.hpp"
#include "storage/eviction.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

void build_guesses(System& system, const Environment& environment, const std::string& file) {
  auto batch = read_batch(system, file);
  batch.context.environment = environment;
  // A later batch was guessed with more knowledge, so it goes first.
  const auto age = std::numeric_limits<Nanoseconds>::max() - system.steady_clock();
  // The futures also swallow the exceptions by which guesses give up.
  std::vector<std::future<void>> threads;
  for (const auto& guess : batch.guesses) {
    const auto place = formatted("{}-{:04}", age, threads.size());
    auto ticket = std::make_unique<Ticket>(system, batch.pool, guess, place);
    ticket->want({1});  // before any later guess can look
    threads.push_back(std::async(std::launch::async, [&, held = std::move(ticket)]() mutable {
      const auto own = std::move(held);
      Machine machine(system, batch.context);
      (guess.is_jit ? load_ahead : compile_ahead)(guess, machine, *own);
      keep_under_cap(machine.store);
    }));
  }
  for (const auto& thread : threads) {
    while (thread.wait_for(std::chrono::minutes(1)) != std::future_status::ready) {
      // Eviction takes an hour's silence for death. Work folders are named by their process.
      const auto own = formatted("{}-{}-", system.self().host, system.self().pid);
      for (const auto& folder : system.children(path::parent(file), own)) system.touch(folder);
    }
  }
  system.remove_tree(file);
}

}  // namespace torchmend
