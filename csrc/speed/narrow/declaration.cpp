#include "speed/narrow/declaration.hpp"

#include "util/text.hpp"

namespace torchmend {
namespace {

constexpr std::pair<std::string_view, Specifier> kSpecifiers[] = {
    {"extern", is_extern},       {"static", is_static},     {"inline", is_inline},
    {"__inline", is_inline},     {"__inline__", is_inline}, {"constexpr", is_constexpr},
    {"consteval", is_constexpr}, {"const", is_const},       {"friend", is_friend},
    {"virtual", is_virtual},     {"typedef", is_typedef},
};

// Words whose parentheses hold no parameters.
bool takes_operand(std::string_view word) {
  return is_one_of(word, {"__attribute__", "__attribute", "alignas", "__declspec", "decltype",
                          "__decltype", "typeof", "__typeof", "__typeof__", "noexcept", "throw",
                          "explicit", "asm", "__asm", "__asm__", "__underlying_type"});
}

class Reader {
 public:
  Reader(const Tokens& tokens, Index at, Index limit) : tokens_(tokens), at_(at), limit_(limit) {
    found_.whole.begin = at;
  }

  Declaration read() {
    if (!read_head() || at_ > limit_) give_up();
    found_.whole.end = at_;
    return found_;
  }

 private:
  std::string_view here(Index ahead = 0) const { return tokens_.text(at_ + ahead); }
  void step() { at_ = tokens_.past(at_); }
  bool accept(std::string_view text) {
    if (here() != text) return false;
    step();
    return true;
  }

  bool skip_angles() {
    const auto end = past_angles(tokens_, at_);
    at_ = end.value_or(at_);
    return end.has_value();
  }

  bool skip_attribute() {
    if (here() == "[" && here(1) == "[") {
      note_attribute();
    } else if (tokens_.is_word(at_) && takes_operand(here())) {
      if (here() == "explicit" && here(1) != "(") found_.specifiers |= is_explicit;
      const bool is_attribute = starts_with(here(), "__attribute");
      step();
      if (here() != "(") return true;
      if (is_attribute) note_attribute();
    } else {
      return false;
    }
    step();
    return true;
  }

  void note_attribute() {
    for (auto i = at_; i < tokens_.past(at_); ++i) {
      if (is_one_of(tokens_.text(i), {"used", "__used__", "constructor", "__constructor__",
                                      "destructor", "__destructor__", "retain", "section"})) {
        found_.specifiers |= is_retained;
      }
      if (is_one_of(tokens_.text(i), {"device", "global"})) found_.specifiers |= is_on_device;
    }
  }

  // A::B<C>::name<arguments>
  bool read_name() {
    found_.name = kNoName;
    found_.qualifiers.clear();
    accept("::");
    do {
      if (found_.name != kNoName) found_.qualifiers.push_back(found_.name);
      found_.arguments = {};
      accept("template");
      accept("~");
      if (here() == "operator") return read_operator();
      if (!tokens_.is_word(at_)) return false;
      found_.name_at = at_;
      found_.name = tokens_[at_++].name;
      if (here() != "<") continue;
      const auto first = at_ + 1;
      if (!skip_angles()) return false;
      found_.arguments = {first, at_ - 1};
    } while (accept("::"));
    return true;
  }

  bool read_operator() {
    found_.name = kNoName;
    found_.specifiers |= is_operator;
    step();
    const bool is_conversion = tokens_.is_word(at_) || here() == "::";
    if (!is_conversion) step();
    while (at_ < limit_ && here() != "(" && here() != ";") {
      if (is_conversion && here() == "<") {
        if (!skip_angles()) return false;
      } else if (!skip_attribute()) {
        step();
      }
    }
    return here() == "(";
  }

  bool skip_constraint() {
    const auto saved = found_;
    do {
      if (accept("requires")) {
        accept("(");
        if (!accept("{")) return false;
      } else if (!accept("(")) {
        const bool is_builtin = starts_with_any(here(), {"__is_", "__has_"}) && here(1) == "(";
        if (!read_name()) return false;
        if (is_builtin) step();
      }
    } while (accept("&&") || accept("||") || accept("and") || accept("or"));
    found_ = saved;
    return true;
  }

  bool read_template_head() {
    if (here() != "<") {
      found_.specifiers |= is_instantiation;
      return true;
    }
    if (here(1) != ">") found_.specifiers |= is_template;
    if (found_.template_heads.empty()) found_.template_heads.begin = at_;
    if (!skip_angles()) return false;
    found_.template_heads.end = at_;
    return !accept("requires") || skip_constraint();
  }

  bool accept_specifier() {
    for (const auto& [word, specifier] : kSpecifiers) {
      if (!accept(word)) continue;
      found_.specifiers |= specifier;
      return true;
    }
    return false;
  }

  bool read_head() {
    while (at_ < limit_) {
      if (skip_attribute() || accept_specifier()) continue;
      if (accept("template")) {
        if (!read_template_head()) return false;
      } else if (accept("static_assert")) {
        return finish(Shape::assertion);
      } else if (here() == "using" || here() == "concept") {
        return read_using();
      } else if (is_one_of(here(), {"class", "struct", "union", "enum"})) {
        if (!read_type_head()) return false;
        if (is_one_of(here(), {"{", ":", ";"})) return read_type();
        found_.shape = Shape::unknown;
      } else if (tokens_.is_word(at_) || here() == "::" || here() == "~") {
        if (!read_name()) return false;
      } else if (here() == "(") {
        return read_function();
      } else if (is_one_of(here(), {";", "=", "{", "["})) {
        return finish(found_.has(is_typedef) ? Shape::alias : Shape::variable);
      } else if (is_one_of(here(), {"*", "&", "&&"}) || starts_with(here(), "\"") ||
                 (starts_with(here(), "#") && !contains(here(), "omp "))) {
        step();
      } else {
        return false;
      }
    }
    return false;
  }

  // Up to the semicolon. After a comma there may be further names.
  bool finish(Shape shape) {
    const auto first = at_;
    while (at_ < limit_ && here() != ";") step();
    const bool is_single = shape == Shape::assertion || items_of(tokens_, {first, at_}).size() < 2;
    found_.shape = is_single ? shape : Shape::unknown;
    if (shape == Shape::variable) found_.body = {first, at_};
    return accept(";");
  }

  bool read_using() {
    step();
    accept("typename");
    if (accept("namespace")) return read_name() && finish(Shape::directive);
    if (here() == "enum" || !read_name()) return false;
    return finish(here() == ";" ? Shape::import : Shape::alias);
  }

  bool read_type_head() {
    found_.shape = here() == "enum" ? Shape::enumeration : Shape::type;
    step();
    if (accept("class") || accept("struct")) found_.specifiers |= is_scoped;
    while (skip_attribute()) continue;
    found_.name = kNoName;
    if (here() == "{" || here() == ":") return true;
    if (!read_name()) return false;
    accept("final");
    return true;
  }

  bool read_type() {
    while (at_ < limit_ && here() != "{" && here() != ";") {
      if (here() != "<") {
        step();
      } else if (!skip_angles()) {
        return false;
      }
    }
    if (here() == "{") found_.body = {at_, tokens_.past(at_)};
    if (accept("{") && found_.shape == Shape::enumeration) {
      for (const auto item : items_of(tokens_, {found_.body.begin + 1, at_ - 1})) {
        if (!item.empty()) found_.listed_names.push_back(item.begin);
      }
    }
    while (skip_attribute()) continue;
    return accept(";") || finish(Shape::unknown);
  }

  bool read_function() {
    // In `R (*name)(A)` and `R (name)(A)` the word before the parenthesis is not the name.
    const auto next = tokens_.text(tokens_.past(at_));
    if (next == "(" || next == "[" || is_one_of(here(1), {"*", "&"})) return false;
    found_.parameters = {at_ + 1, tokens_[at_].partner};
    found_.shape = found_.has(is_typedef) ? Shape::alias : Shape::function;
    bool in_initialisers = false;
    for (step(); at_ < limit_;) {
      if (here() == ";" || here() == "=") return finish(found_.shape);
      if (here() == "try" || (here() == "," && !in_initialisers)) return false;
      const bool follows_member = tokens_.is_word(at_ - 1) || tokens_.text(at_ - 1) == ">";
      if (here() == "{" && !(in_initialisers && follows_member)) {
        found_.body = {at_, tokens_.past(at_)};
        step();
        return true;
      }
      in_initialisers = in_initialisers || here() == ":";
      if (in_initialisers && (here() == ":" || here() == ","))
        found_.listed_names.push_back(at_ + 1);
      if (here() == "override" || here() == "final") found_.specifiers |= is_virtual;
      if (accept("requires")) {
        if (!skip_constraint()) return false;
      } else if (here() == "<") {
        if (!skip_angles()) return false;
      } else if (!skip_attribute()) {
        step();
      }
    }
    return false;
  }

  // Skips to the likely end of a declaration that was not understood. Such text is kept, so taking
  // in too much is harmless.
  void give_up() {
    at_ = found_.whole.begin;
    found_ = {Shape::unknown, found_.whole};
    for (bool has_parentheses = false; at_ < limit_ && !accept(";");) {
      has_parentheses = has_parentheses || here() == "(";
      const bool may_be_body = here() == "{" && has_parentheses;
      step();
      if (may_be_body && tokens_.is_word(at_) && here() != "catch") return;
      if (here() == "using" || (here() == "namespace" && tokens_.text(at_ - 1) != "using")) return;
    }
  }

  const Tokens& tokens_;
  Index at_;
  Index limit_;
  Declaration found_;
};

}  // namespace

Declaration read_declaration(const Tokens& tokens, Index at, Index limit) {
  return Reader(tokens, at, limit).read();
}

std::vector<Index> parameter_names(const Tokens& tokens, Span list) {
  std::vector<Index> names;
  for (auto [first, end] : items_of(tokens, list)) {
    for (auto at = first; at < end; at = tokens.past(at)) {
      if (tokens.text(at) == "=") end = at;
    }
    if (end < first + 2 || !tokens.is_word(end - 1)) continue;
    const auto previous = tokens.text(end - 2);
    const bool follows_type =
        tokens.is_word(end - 2)
            ? !is_one_of(previous, {"const", "volatile", "struct", "class", "union", "enum"})
            : is_one_of(previous, {"&", "&&", "*", ">", "..."});
    if (follows_type) names.push_back(end - 1);
  }
  return names;
}

std::optional<Index> past_angles(const Tokens& tokens, Index at) {
  int depth = 1;
  for (auto i = at + 1; i < tokens.size(); i = tokens.past(i)) {
    const auto text = tokens.text(i);
    if (text == "<" && tokens.is_word(i - 1)) ++depth;
    if (text == ">" && --depth == 0) return i + 1;
    // These show that a "<" was a comparison, and that the declaration's head has been left.
    const bool is_block =
        text == "{" && (tokens.text(i - 1) == ")" || tokens.text(tokens[i].partner - 1) == ";");
    if (is_block || is_one_of(text, {";", ")", "]", "}", "operator"})) break;
  }
  return std::nullopt;
}

std::vector<Span> items_of(const Tokens& tokens, Span list) {
  std::vector<Span> items;
  for (auto first = list.begin, at = first; !list.empty();) {
    if (at >= list.end || tokens.text(at) == ",") {
      items.push_back({first, std::min(at, list.end)});
      if (at >= list.end) break;
      first = ++at;
    } else {
      const bool may_open = tokens.text(at) == "<" && tokens.is_word(at - 1);
      at = (may_open ? past_angles(tokens, at) : std::nullopt).value_or(tokens.past(at));
    }
  }
  return items;
}

}  // namespace torchmend
