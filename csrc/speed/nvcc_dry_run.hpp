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

// The passes that parse the source share one file, the "module id", which goes into the names of
// static symbols. The first such pass writes it, and the others read it. Any of them can compute
// the id instead, and gets the same value unless the source exports no symbol.
struct DryRun {
  std::string warnings;  // nvcc's own
  Environment environment;
  std::vector<NvccPass> passes;
  std::string id_file;
  std::size_t id_author = 0;  // the pass that writes it
  bool lists_headers = false;
};

// `folder` is the TMPDIR that nvcc had. Nothing if the output has a line that is not understood.
std::optional<DryRun> read_dry_run(std::string_view output, const std::string& folder);

}  // namespace torchmend
