// Reads what `nvcc --dryrun -c` prints: its variables, its passes, and what each pass waits for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "util/environment.hpp"
#include "util/text.hpp"

namespace torchmend {

struct NvccPass {
  std::string line;                // for the shell
  std::vector<std::size_t> needs;  // the earlier passes that name one of its temporary files
  bool preprocesses = false;
  bool reads_id = false;
};

// The front ends share one thing: the first writes an id for the module, which goes into the names
// of static symbols. Any of them can derive it, and gets the same unless the file exports nothing.
struct DryRun {
  std::string warnings;  // nvcc's own
  Environment environment;
  std::vector<NvccPass> passes;
  std::string id_file;
  std::size_t id_author = 0;
  bool lists_headers = false;
};

// `folder` is the TMPDIR that nvcc had. Nothing if the output has a line that is not understood.
std::optional<DryRun> read_dry_run(std::string_view output, const std::string& folder);

}  // namespace torchmend
