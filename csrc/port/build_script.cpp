#include "port/build_script.hpp"

#include "util/format.hpp"
#include "util/text.hpp"

namespace torchmend::port {
namespace {

std::size_t string_length(std::string_view rest, std::size_t quote_length) {
  const auto quote = rest.substr(0, quote_length);
  auto at = quote_length;
  while (at < rest.size() && rest.substr(at, quote_length) != quote) at += rest[at] == '\\' ? 2 : 1;
  return std::min(at + quote_length, rest.size());
}

bool is_jit_call(std::string_view function) {
  return is_one_of(function, {"load", "load_inline"});
}

}  // namespace

BuildScript::BuildScript(std::string text) : text_(std::move(text)) {
  std::vector<std::size_t> open;
  for (auto at = start_of_text(text_); at < text_.size();) {
    const auto rest = std::string_view(text_).substr(at);
    const char c = rest.front();
    if (c == '#' || c == '\\' || is_space(c)) {
      at += c == '#' ? before(rest, "\n").size() : 1;
      continue;
    }
    Token token{at, 1, 0, open.empty() ? tokens_.size() : open.back()};
    if (c == '"' || c == '\'') {
      token.quote_length = starts_with(rest, std::string(3, c)) ? 3 : 1;
      token.length = string_length(rest, token.quote_length);
    } else if (is_identifier_char(c)) {
      while (token.length < rest.size() && is_identifier_char(rest[token.length])) ++token.length;
    } else if (c == '(' || c == '[' || c == '{') {
      open.push_back(tokens_.size());
    } else if ((c == ')' || c == ']' || c == '}') && !open.empty()) {
      open.pop_back();
    }
    tokens_.push_back(token);
    at += token.length;
  }
}

std::string_view BuildScript::word(std::size_t at) const {
  if (at >= tokens_.size()) return "";
  return std::string_view(text_).substr(tokens_[at].offset, tokens_[at].length);
}

std::optional<std::string_view> BuildScript::literal(std::size_t at) const {
  const auto quote = at < tokens_.size() ? tokens_[at].quote_length : 0;
  if (quote == 0 || tokens_[at].length < 2 * quote) return std::nullopt;
  return word(at).substr(quote, tokens_[at].length - 2 * quote);
}

bool BuildScript::is_list_item(std::size_t first, std::size_t last) const {
  return word(tokens_[first].opener) == "[" && tokens_[first].opener == tokens_[last].opener &&
         is_one_of(word(first - 1), {"[", ","}) && is_one_of(word(last + 1), {"]", ","});
}

void BuildScript::remove_items(std::size_t first, std::size_t last) {
  if (word(last + 1) == ",") ++last;
  const auto from = tokens_[first].offset;
  auto to = tokens_[last].offset + tokens_[last].length;
  if (text_.compare(to, 1, " ") == 0) ++to;
  edits_.push_back(erasing(text_, from, to));
}

void BuildScript::set_literal(std::size_t at, std::string_view value) {
  edits_.push_back({tokens_[at].offset + tokens_[at].quote_length, literal(at).value_or("").size(),
                    std::string(value)});
}

bool BuildScript::replace_flag(std::string_view flag, std::string_view replacement) {
  const auto count = edits_.size();
  for (std::size_t i = 0; i < tokens_.size() && !flag.empty(); ++i) {
    const auto value = literal(i).value_or("");
    if (tokens_[i].quote_length == 3) continue;  // prose
    for (auto at = value.find(flag); at != std::string_view::npos; at = value.find(flag, at + 1)) {
      const auto end = at + flag.size();
      if ((at == 0 || value[at - 1] == ' ') && (end == value.size() || value[end] == ' ')) {
        edits_.push_back({tokens_[i].offset + 1 + at, flag.size(), std::string(replacement)});
      }
    }
  }
  return edits_.size() > count;
}

bool BuildScript::remove_flag(const Strings& words, const Strings& fallback) {
  bool found = false;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    if (literal(i) != words.back()) continue;
    const auto first = i - 2 * (words.size() - 1);
    found = true;
    if (literal(first) == words.front() && is_list_item(first, i)) {
      remove_items(first, i);
    } else {
      set_literal(i, fallback.back());
    }
  }
  return found || replace_flag(words.back(), fallback.back());
}

bool BuildScript::split_item(std::string_view item, const Strings& words) {
  const auto count = edits_.size();
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    if (literal(i) != item || !is_list_item(i, i)) continue;
    set_literal(i, join(words, formatted("{0}, {0}", word(i).front())));
  }
  return edits_.size() > count;
}

bool BuildScript::remove_folder(std::string_view folder) {
  const auto count = edits_.size();
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    auto value = literal(i).value_or("");
    for (const std::string_view prefix : {"-I", "./"}) {
      if (starts_with(value, prefix)) value.remove_prefix(prefix.size());
    }
    if (ends_with(value, "/")) value.remove_suffix(1);
    if (value.empty() || (value != folder && !ends_with(folder, formatted("/{}", value)))) continue;
    // The literal may be the last argument of a call such as os.path.join().
    auto first = i;
    auto last = i;
    if (word(tokens_[i].opener) == "(" && word(i + 1) == ")") {
      last = i + 1;
      first = tokens_[i].opener;
      while (first > 0 && (word(first - 1) == "." || is_identifier_char(word(first - 1)[0])))
        --first;
    }
    if (word(tokens_[first].opener) != "[" || !is_one_of(word(first - 1), {"[", ","})) continue;
    if (is_one_of(word(last + 1), {"]", ","})) remove_items(first, last);
  }
  return edits_.size() > count;
}

std::vector<std::size_t> BuildScript::build_calls() const {
  std::vector<std::size_t> calls;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    const bool is_torchs = word(i - 1) != "." || word(i - 2) == "cpp_extension";
    const bool is_known = is_jit_call(word(i)) || word(i) == "CUDAExtension";
    if (is_known && is_torchs && word(i - 1) != "def" && word(i + 1) == "(") calls.push_back(i + 1);
  }
  return calls;
}

std::optional<std::size_t> BuildScript::keyword_in(std::size_t call,
                                                   std::string_view keyword) const {
  for (auto i = call + 1; i < tokens_.size(); ++i) {
    if (tokens_[i].opener == call && word(i) == keyword && word(i + 1) == "=") return i + 2;
  }
  return std::nullopt;
}

bool BuildScript::add_keyword(std::size_t call, const std::string& argument) {
  for (auto i = call + 1; i < tokens_.size(); ++i) {
    if (tokens_[i].opener != call) continue;
    if (word(i) == "*" && word(i + 1) == "*") return false;  // it may hold the same keyword
    if (word(i) != ")") continue;
    const auto& previous = tokens_[i - 1];
    edits_.push_back({previous.offset + previous.length, 0,
                      word(i - 1) == "," ? " " + argument + "," : ", " + argument});
    return true;
  }
  return false;
}

bool BuildScript::extend_list(std::size_t value, const std::string& item) {
  if (word(value) != "[") return false;
  // An item cannot be put into a comprehension, so that is added to another list.
  for (auto i = value + 1; i < tokens_.size(); ++i) {
    if (tokens_[i].opener != value || word(i) != "for") continue;
    edits_.push_back({tokens_[value].offset, 0, "[" + item + "] + "});
    return true;
  }
  edits_.push_back({tokens_[value].offset + 1, 0, item + (word(value + 1) == "]" ? "" : ", ")});
  return true;
}

bool BuildScript::add_nvcc_flag_to(std::size_t call, const std::string& item) {
  if (is_jit_call(word(call - 1))) {
    const auto flags = keyword_in(call, "extra_cuda_cflags");
    return flags ? extend_list(*flags, item)
                 : add_keyword(call, formatted("extra_cuda_cflags=[{}]", item));
  }
  return !keyword_in(call, "extra_compile_args") &&
         add_keyword(call, formatted(R"(extra_compile_args={{"cxx": [], "nvcc": [{}]}})", item));
}

bool BuildScript::add_nvcc_flag(std::string_view flag) {
  const auto item = formatted("\"{}\"", flag);
  bool is_added = false;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    const bool is_key = word(i + 1) == ":" && word(tokens_[i].opener) == "{";
    const bool is_assigned = word(i + 1) == "]" && word(i + 2) == "=";
    if (literal(i) != "nvcc" || !(is_key || is_assigned)) continue;
    const auto value = is_key ? i + 2 : i + 3;
    if (value >= tokens_.size()) continue;
    if (!extend_list(value, item))
      edits_.push_back({tokens_[value].offset, 0, "[" + item + "] + "});
    is_added = true;
  }
  for (const auto call : build_calls()) is_added |= add_nvcc_flag_to(call, item);
  return is_added;
}

bool BuildScript::add_toolkit_folder(std::string_view relative) {
  // The import goes before the one that the build calls came by.
  std::size_t import = 0;
  while (import < tokens_.size() && !(word(import) == "from" && word(import + 1) == "torch" &&
                                      word(import + 5) == "cpp_extension")) {
    ++import;
  }
  if (word(import + 6) != "import") return false;
  const auto item = formatted("f\"{{CUDA_HOME}}/{}\"", relative);
  bool is_added = false;
  for (const auto call : build_calls()) {
    const auto* keyword = is_jit_call(word(call - 1)) ? "extra_include_paths" : "include_dirs";
    const auto folders = keyword_in(call, keyword);
    is_added |= folders ? extend_list(*folders, item)
                        : add_keyword(call, formatted("{}=[{}]", keyword, item));
  }
  const auto names = word(import + 7) == "(" ? import + 8 : import + 7;
  const bool is_imported =
      contains(before(text_.substr(tokens_[import].offset), "\n"), "CUDA_HOME");
  if (is_added && !is_imported && names < tokens_.size() && word(names) != "*") {
    edits_.push_back({tokens_[names].offset, 0, "CUDA_HOME, "});
  }
  return is_added;
}

int BuildScript::line_overwriting(std::string_view variable) const {
  int line = 0;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    if (literal(i) != variable) continue;
    const bool is_assigned = word(i - 2) == "environ" && word(i + 2) == "=" && word(i + 3) != "=";
    // A script that also reads the variable is taken to respect it.
    if (!is_assigned) return 0;
    const auto above = std::string_view(text_).substr(0, tokens_[i].offset);
    line = 1 + static_cast<int>(std::count(above.begin(), above.end(), '\n'));
  }
  return line;
}

Strings BuildScript::variables_read() const {
  Strings names;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    const bool is_read = word(i - 2) == "getenv" || word(i - 2) == "environ" ||
                         (word(i - 2) == "get" && word(i - 4) == "environ") ||
                         (word(i + 1) == "in" && word(i + 4) == "environ");
    if (is_read && literal(i)) add_once(names, std::string(literal(i).value_or("")));
  }
  return names;
}

}  // namespace torchmend::port
