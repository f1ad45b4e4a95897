// Lets a compile's result serve a build whose files lie elsewhere.
//
// In a private cache that goes only for an installer's temporary folders. In a shared cache it goes
// for the project, torch and the tools too. Stored rows have placeholders for those folders, and
// describe the files in them by content. A result that depends on where its files lay is "pinned":
// it serves only builds in the same folders.
#pragma once

#include <optional>
#include <string>

#include "cache/manifest.hpp"
#include "cache/placeholders.hpp"
#include "model/plan.hpp"

namespace torchmend {

class Relocation {
 public:
  // `project` is the folder of a setup.py, or "".
  Relocation(Machine& machine, Plan plan, const std::string& project, bool is_shared);

  // The key of `facts`, from which it removes the folders.
  std::string key_of(const Rows& facts) const;
  // The key of the plan's compiles, with these facts besides.
  std::string compile_key(Rows facts = {}) const;

  // Adds the flags that keep the folders out of the step's __FILE__ and debug information.
  void hide_folders(Step& step) const;

  // What to store for `inputs` and `others`. `object` is the path of the result, if there is one.
  Rows stored(const Manifest& inputs, const Rows& others, const std::string& object = "") const;
  // The inputs as they lie here, for first_change(). Nothing if they are known to differ.
  std::optional<Manifest> inputs_in(const Rows& stored) const;
  std::string with_placeholders(const std::string& text) const {
    return folders_.with_placeholders(text);
  }
  Rows with_paths(const Rows& stored) const { return folders_.with_paths(stored); }

 private:
  std::optional<Input> local(Input input) const;
  bool can_hide_folders(const Step& step) const;
  bool is_pinned(const Manifest& inputs, const std::string& object) const;
  std::string digest_of_folders() const;

  Machine& machine_;
  Plan plan_;
  bool is_shared_;
  Placeholders folders_;
};

}  // namespace torchmend
