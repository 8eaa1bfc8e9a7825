#include "common/profiles/http/reply_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "common/base/text.h"

namespace ballast::profiles {
namespace {

JsonView Step(JsonView parent, const std::string& segment) {
  const auto index = parent.IsArray() ? ParseInt(segment) : std::nullopt;
  return index && *index >= 0 ? parent.At(*index) : parent[segment];
}

JsonView Resolve(JsonView root, const api::Pointer& pointer) {
  for (const std::string& segment : pointer.segments) root = Step(root, segment);
  return root;
}

std::optional<std::string> ScalarText(JsonView value) {
  if (!value || value.IsArray() || value.IsObject()) return std::nullopt;
  return value.IsString() ? value.String() : value.Dump();
}

// A duration is in nanoseconds, which is how Go's programs write one as a number.
std::optional<double> Magnitude(const std::string& text) {
  if (const auto json = JsonDocument::Parse(text); json && json->Root().Number()) return json->Root().Number();
  const auto duration = ParseDuration(text);
  return duration ? std::optional(Seconds(*duration) * 1e9) : std::nullopt;
}

std::string NameOf(const api::Pointer& field) { return field.text.empty() ? "the reply" : field.text; }

}  // namespace

std::vector<JsonView> Reach(JsonView root, const api::Pointer& pointer) {
  std::vector<JsonView> reached{root};
  for (const std::string& segment : pointer.segments) {
    std::vector<JsonView> next;
    for (const JsonView parent : reached) {
      if (segment == "*") {
        std::ranges::copy(parent.Items(), std::back_inserter(next));
        for (const auto& [key, value] : parent.Fields()) next.push_back(value);
      } else if (const JsonView child = Step(parent, segment)) {
        next.push_back(child);
      }
    }
    reached = std::move(next);
  }
  return reached;
}

std::string ReplyReader::Describe(const api::Pointer& field, JsonView value) const {
  if (const auto text = ScalarText(value)) return fmt::format("{} is \"{}\"", NameOf(field), credentials_.Quote(*text));
  if (value) return fmt::format("{} is {}", NameOf(field), value.IsArray() ? "an array" : "an object");
  // What is there in its place is the quickest cure for a typing mistake.
  JsonView parent = root_;
  for (const std::string& segment : field.segments) {
    if (const JsonView child = Step(parent, segment)) {
      parent = child;
    } else {
      break;
    }
  }
  std::vector<std::string> keys;
  for (const auto& [key, unused] : parent.Fields()) {
    if (keys.size() < 12) keys.push_back(credentials_.Quote(key, 32));
  }
  return fmt::format("{} is absent{}", NameOf(field), keys.empty() ? "" : " (there are: " + Join(keys, " ") + ")");
}

void ReplyReader::Note(std::string words) {
  if (std::ranges::count(notes_, words) == 0) notes_.push_back(std::move(words));
}

std::optional<std::string> ReplyReader::Text(const api::Pointer& field) {
  const JsonView value = Resolve(root_, field);
  Note(Describe(field, value));
  return ScalarText(value);
}

std::optional<std::int64_t> ReplyReader::Position(const api::Pointer& field) {
  const JsonView value = Resolve(root_, field);
  const std::string text = ScalarText(value).value_or("");
  const bool hex = text.starts_with("0x");
  const std::string_view digits = std::string_view(text).substr(hex ? 2 : 0);
  std::int64_t position = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), position, hex ? 16 : 10);
  const bool read = failure == std::errc() && end == digits.data() + digits.size() && position >= 0;
  Note(read ? NameOf(field) + " is a position" : Describe(field, value));
  return read ? std::optional(position) : std::nullopt;
}

ReplyReader::Finding ReplyReader::Examine(const api::Check& check) const {
  using enum api::Check::Operator;
  const auto among = [&](const std::string& text) { return std::ranges::count(check.values, text) > 0; };
  if (check.op == kStatusIn) return {among(std::to_string(status_)), fmt::format("the status is {}", status_)};
  const JsonView value = Resolve(root_, check.field);
  const std::string name = NameOf(check.field);
  if (check.op == kExists) return {static_cast<bool>(value), value ? name + " exists" : Describe(check.field, value)};
  if (check.op == kDoesNotExist) return {!value, name + (value ? " exists" : " is absent")};

  const std::optional<std::string> text = value ? ScalarText(value) : check.if_absent;
  std::string found = value || !text ? Describe(check.field, value) : name + " is absent";
  if (!text) return {false, std::move(found)};
  if (check.op == kIsSelf) return {text == self_, std::move(found)};
  if (check.op == kIn || check.op == kNotIn) return {among(*text) == (check.op == kIn), std::move(found)};
  const auto magnitude = Magnitude(*text);
  if (!magnitude) return {false, found + ", which is no number or duration"};
  if (check.op == kAtMost) {
    const bool holds = *magnitude <= check.bound;
    return {holds, fmt::format("{} is {} {}", name, holds ? "at most" : "above", check.values.at(0))};
  }
  const bool holds = *magnitude >= check.bound;
  return {holds, fmt::format("{} is {} {}", name, holds ? "at least" : "below", check.values.at(0))};
}

Problem ReplyReader::Lack(const api::Checks& checks) const {
  using enum api::Check::Operator;
  const auto lacking = std::ranges::find_if(checks, [&](const api::Check& check) {
    const bool compares = check.op != kStatusIn && check.op != kExists && check.op != kDoesNotExist;
    return compares && !check.if_absent && !Resolve(root_, check.field);
  });
  return lacking == checks.end() ? Problem() : Describe(lacking->field, {});
}

Problem ReplyReader::Failure(const api::Checks& checks) {
  for (const api::Check& check : checks) {
    const Finding finding = Examine(check);
    Note(finding.words);
    if (!finding.holds) return check.message.empty() ? finding.words : check.message + ": " + finding.words;
  }
  return std::nullopt;
}

}  // namespace ballast::profiles
