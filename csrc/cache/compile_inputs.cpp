// Records the inputs of a compile step: the files that it read, the header searches that found
// them, the files that the assembler embeds, and the compiler's helper programs.

#include <utility>

#include "cache/embedded_files.hpp"
#include "cache/header_lookups.hpp"
#include "cache/inputs.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/flat_options.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

class CompileObserver {
 public:
  CompileObserver(Observation& observation, const Step& step, SearchPath search)
      : observation_(observation),
        machine_(observation.machine),
        step_(step),
        search_(std::move(search)),
        options_(flat_options(machine_, observation.plan, step)) {
    // -D and -include flags act like directives, so they are treated as one more source file,
    // located in the folder where the compiler runs.
    std::string flags;
    for (const auto& option : options_) {
      if (option.name == "-D") {
        flags += formatted("#define {} {}\n", before(option.value, "="), after(option.value, "="));
      } else if (is_one_of(option.name, {"-include", "-imacros"})) {
        flags += formatted("#include \"{}\"\n", option.value);
      } else if (starts_with(option.name, "--embed-dir=")) {
        search_.ignored.emplace_back(after(option.name, "="));
      }
    }
    add_text(kFlags, std::make_shared<Directives>(flags));
    add_file(step.source());
    for (const auto& copy : step.porting.copies) {
      add_file(copy.original);
      if (machine_.system.digest(machine_.system.read(copy.original).value_or("")) != copy.digest) {
        observation.manifest.note_gap(copy.original + " changed after it was copied");
      }
    }
  }

  void add_file(const std::string& file) {
    // A ported private copy is not recorded, because it may be evicted before the result is. The
    // constructor has recorded the user's original instead.
    if (machine_.store.holds_source(file) || !read_.insert(file).second) return;
    const bool is_users =
        file == step_.source() || observation_.packages.of_file(file).package == Package::none;
    const auto where = observation_.where(file);
    if (is_users) {
      const auto name = "directives " + where + machine_.system.signature(where);
      return add_text(file,
                      machine_.once<Text>(name, [&] { return read_directives(where, false); }));
    }
    // In the headers of torch, CUDA and the standard library, only `__has_include` tests are read.
    const auto& text =
        machine_.once<Text>("tests " + where, [&] { return read_directives(where, true); });
    if (text) packaged_.emplace(file, text);
  }

  // Adds every file that an #include may lead to, directly or through other headers.
  void follow_includes() {
    for (std::size_t known = 0; std::exchange(known, read_.size()) < read_.size();) {
      for (const auto& [file, text] : std::map(users_)) {
        for (const auto& operand : text->includes) follow(file, operand);
      }
    }
  }

  void record() {
    record_files();
    HeaderLookups lookups(observation_, search_, read_, step_.source());
    for (const auto& [file, text] : users_) add_lookups(file, *text, lookups);
    for (const auto& [file, text] : packaged_) {
      for (const auto& operand : macros_.tested_operands(*text)) {
        for (const auto& header : macros_.resolve(operand).value_or(HeaderNames{})) {
          lookups.add_test(path::parent(file), header);
        }
      }
    }
    if (any_text(&Directives::may_embed_files)) add_embedded_files(lookups);
    lookups.record();
    lookups.record_links(values_of(options_, {"-I", "-iquote"}));
  }

 private:
  using Text = std::shared_ptr<const Directives>;
  static constexpr const char* kFlags = "./<flags>";

  Text read_directives(const std::string& where, bool only_if_it_tests) const {
    const auto text = machine_.system.read(where).value_or("");
    const bool is_wanted =
        !only_if_it_tests || contains_any(text, {"__has_include", "_HAS_INCLUDE"});
    return is_wanted ? std::make_shared<Directives>(text) : nullptr;
  }

  void add_text(const std::string& file, const Text& text) {
    users_.emplace(file, text);
    for (const auto& definition : text->definitions) macros_.define(definition);
  }

  bool any_text(bool Directives::* property) const {
    return std::any_of(users_.begin(), users_.end(),
                       [&](const auto& each) { return *each.second.*property; });
  }

  Strings places_for(const std::string& folder, const HeaderName& header) const {
    auto places = header.is_quoted ? Strings{folder} : Strings{};
    append(places, search_.folders);
    append(places, search_.ignored);
    for (auto& place : places) place = path::join(place, header.name);
    return places;
  }

  void follow(const std::string& includer, const std::string& operand) {
    const auto headers = macros_.resolve(operand);
    if (!headers) observation_.manifest.note_gap("a macro names a header in " + includer);
    for (const auto& header : headers.value_or(HeaderNames{})) {
      if (!followed_.emplace(header.is_quoted ? path::parent(includer) : "", header.name).second)
        continue;
      for (const auto& file : places_for(path::parent(includer), header)) {
        const auto where = observation_.where(file);
        if (!machine_.system.is_file(where)) continue;
        // Headers that include each other through ".." would otherwise get ever longer names.
        const auto real = machine_.system.real_path(where);
        add_file(contains(header.name, "./") ? real : file);
      }
    }
  }

  void record_files() {
    Strings line_files;
    for (const auto& [file, text] : users_) append(line_files, text->line_files);
    const bool is_dated = any_text(&Directives::uses_time_of_build);
    for (const auto& file : read_) {
      // Files that torchmend generated are not recorded: their paths already depend on their
      // content, and they may be evicted before the result is.
      if (machine_.store.holds_view(file)) continue;
      // nvcc also lists the files that #line names, which it has not read.
      if (has(line_files, file) && !machine_.system.exists(observation_.where(file))) continue;
      file == step_.source() ? observation_.record(Input::Kind::file, file)
                             : observation_.record_file(file);
      // With __DATE__ or __TIME__ in the code, merely saving a file must rebuild it, as it does
      // under stock torch.
      if (is_dated && users_.count(file) > 0) observation_.record(Input::Kind::dated, file);
    }
    auto tools = search_.tools;
    const auto bin = path::parent(machine_.which(step_.program(), observation_.plan.directory));
    for (const auto& name : driver_of(step_).other_tools) tools.push_back(path::join(bin, name));
    for (const auto& tool : tools) {
      if (!contains(tool, "/")) {
        observation_.record(Input::Kind::program, tool);
      } else if (machine_.system.is_file(observation_.where(tool))) {
        observation_.record(Input::Kind::installed, tool);
      }
    }
  }

  void add_lookups(const std::string& file, const Directives& text, HeaderLookups& lookups) {
    const auto folder = path::parent(file);
    for (const auto& operand : text.includes) {
      const auto headers = macros_.resolve(operand);
      if (!headers) lookups.add_unknown_include(folder);
      for (auto header : headers.value_or(HeaderNames{})) {
        auto start = folder;
        // The key has the path that a flag gives, so the search starts in that path's folder.
        if (file == kFlags && path::is_absolute(header.name)) {
          start = path::parent(std::exchange(header.name, path::name(header.name)));
          observation_.record_link(start);
        }
        lookups.add_include(start, header);
        // The compiler may use a precompiled header for the first include, and does not list it in
        // the dependency file.
        if (file == step_.source() || file == kFlags)
          lookups.add_test(start, {header.name + ".gch", header.is_quoted});
        if (file == kFlags) lookups.add_test(start, {header.name + ".pch", true});
      }
    }
    for (const auto& operand : macros_.tested_operands(text)) {
      const auto headers = macros_.resolve(operand);
      if (!headers)
        observation_.manifest.note_gap(
            formatted("{} tests for a header that {} names", file, operand));
      // A test inside a macro looks beside whichever file uses the macro.
      const bool is_in_macro = contains(join(text.definitions, "\n"), operand);
      for (const auto& header : headers.value_or(HeaderNames{})) {
        lookups.add_test(folder, header);
        if (!is_in_macro || !header.is_quoted) continue;
        for (const auto& user : users_) lookups.add_test(path::parent(user.first), header);
      }
    }
  }

  // Macros may assemble an `.incbin` directive from pieces, so it has to be looked for in the
  // preprocessor's output.
  std::optional<std::string> preprocessed_source() const {
    if (ends_with(step_.source(), ".s"))
      return machine_.system.read(observation_.where(step_.source()));
    const Scratch scratch(machine_.store);
    auto words = command_without_files(step_);
    append(words, driver_of(step_).host_prefix);
    append(words, {"-P", "-U__CUDA_ARCH__", "-E", step_.source(), "-o", scratch / "text"});
    const auto& plan = observation_.plan;
    const auto exit = machine_.system.run({{"/bin/sh", "-c", "exec " + render(literals(words))},
                                           machine_.child_environment(plan.environment),
                                           plan.directory});
    return exit.status == 0 ? machine_.system.read(scratch / "text") : std::nullopt;
  }

  void add_embedded_files(HeaderLookups& lookups) {
    const auto source = preprocessed_source();
    Strings texts{source.value_or(".incbin")};
    std::set<std::string> seen;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const auto files = embedded_files(texts[i]);
      if (!files)
        return observation_.manifest.note_gap("the files that the assembler reads for " +
                                              step_.source() + " cannot be known");
      for (const auto& [name, is_assembly] : *files) {
        auto folders = values_of(options_, {"-I"});  // those of -Wa,-I too
        folders.emplace_back(".");
        for (const auto& folder : folders) {
          lookups.add_test(folder, {name, true});
          const auto file = observation_.where(path::join(folder, name));
          if (is_assembly && seen.insert(file).second)
            texts.push_back(machine_.system.read(file).value_or(""));
        }
      }
    }
  }

  Observation& observation_;
  Machine& machine_;
  const Step& step_;
  SearchPath search_;
  Options options_;
  std::set<std::string> read_;
  std::map<std::string, Text> users_;
  std::map<std::string, Text> packaged_;
  std::set<std::pair<std::string, std::string>> followed_;
  HeaderMacros macros_;
};

}  // namespace

void observe_compile(Observation& observation, const Step& step,
                     const std::optional<Strings>& listed) {
  auto& machine = observation.machine;
  auto search = ask_search_path(machine, observation.plan, step);
  if (!search) {
    search = search_path_in_flags(machine, observation.plan, step);
    // After a failed compile this is no gap. The compiler may have refused the same flags in both
    // runs, and the flags are part of the key.
    if (listed)
      observation.manifest.note_gap(step.program() + " does not say where it looks for headers");
  }
  observation.packages.add_standard_library(builtin_include_folders(machine, step));
  CompileObserver observer(observation, step, *search);
  for (const auto& file : listed.value_or(Strings{})) observer.add_file(file);
  if (!listed) observer.follow_includes();
  observer.record();
}

}  // namespace torchmend
