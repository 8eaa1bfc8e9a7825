#include "cli/cluster/object_stream.h"

#include <fmt/core.h>

#include <algorithm>

namespace ballast::cli {
namespace {

// Several times what an API server stores.
constexpr std::size_t kLargestObject = 16 << 20;

constexpr const char* kStrayText = "not valid JSON: there is text where an object should start";

bool IsBlank(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

ObjectStream::Type TypeOf(JsonView json) { return {json["apiVersion"].String(), json["kind"].String()}; }

// Pod for PodList. A plain List may hold anything.
ObjectStream::Type ItemTypeOf(JsonView list) {
  ObjectStream::Type type = TypeOf(list);
  type.kind.resize(type.kind.ends_with("List") ? type.kind.size() - 4 : 0);
  return type;
}

}  // namespace

Status ObjectStream::Feed(std::string_view piece) {
  for (std::size_t i = 0; i < piece.size(); ++i) {
    const char c = piece[i];
    if (in_string_) {
      std::size_t end = i + (std::exchange(escaped_, false) ? 1 : 0);
      while (end < piece.size() && piece[end] != '"' && piece[end] != '\\') ++end;
      Target().append(piece.substr(i, end + 1 - i));
      if (end < piece.size()) (piece[end] == '"' ? in_string_ : escaped_) = piece[end] != '"';
      i = end;
    } else if (depth_ == 0 && (in_logs_ || (c != '{' && c != '['))) {
      if (Status passed = Between(c); !passed) return passed;
    } else if (IsBlank(c)) {
      line_ += c == '\n' ? 1 : 0;
      continue;
    } else if (c == '{' || c == '[') {
      if (Status opened = Open(c); !opened) return opened;
    } else if (c == '}' || c == ']') {
      Target() += c;
      if (Status closed = Close(); !closed) return closed;
    } else if (BetweenItems()) {
      if (c != ',') return Error{kStrayText};
    } else {
      in_string_ = c == '"';
      Target() += c;
    }
    if (Target().size() > kLargestObject)
      return Error{fmt::format("it holds an object of over {} MiB, which no cluster could", kLargestObject >> 20)};
  }
  return {};
}

Status ObjectStream::Between(char c) {
  constexpr std::string_view kStart = "==== START logs for ";
  constexpr std::string_view kEnd = "==== END logs for ";
  constexpr std::string_view kLastLine = "Cluster info dumped to standard output";
  line_ += c == '\n' ? 1 : 0;
  if (!in_logs_ && text_.empty() && (IsBlank(c) || c == '-')) return {};
  text_ += c;
  if (!in_logs_) {
    in_logs_ = text_ == kStart;
    if (text_ == kLastLine) text_.clear();
    return kStart.starts_with(text_) || kLastLine.starts_with(text_) ? Status() : Error{kStrayText};
  }
  if (text_.size() > kLargestObject) text_.erase(0, kLargestObject / 2);
  if (c != '\n') return {};
  // A log need not end its last line.
  in_logs_ = text_.find(kEnd) == std::string::npos;
  text_.clear();
  return {};
}

Status ObjectStream::Open(char bracket) {
  if (depth_ >= JsonDocument::kMaxDepth)
    return Error{fmt::format("JSON nested deeper than {} levels", JsonDocument::kMaxDepth)};
  const bool starts_list = bracket == '[' && (depth_ == 0 || (depth_ == 1 && document_.ends_with(R"("items":)")));
  ++depth_;
  Target() += bracket;
  if (!starts_list) return {};
  item_depth_ = depth_ + 1;
  had_items_ = true;
  const auto head = JsonDocument::Parse(document_ + "]}");
  item_type_ = head ? ItemTypeOf(head->Root()) : Type();
  return {};
}

Status ObjectStream::Close() {
  if (BetweenItems()) item_depth_ = 0;
  --depth_;
  if (BetweenItems()) return EndItem();
  return depth_ == 0 ? EndDocument() : Status();
}

Status ObjectStream::EndItem() {
  const auto item = JsonDocument::Parse(item_);
  item_.clear();
  if (!item) return item.error();
  const Type type = (*item)["kind"] ? TypeOf(item->Root()) : item_type_;
  if (!type.kind.ends_with("List")) return visitor_.object(type, item->Root());
  // A list of lists, as `jq -s` makes of several files.
  const Type inner = ItemTypeOf(item->Root());
  if (!inner.kind.empty()) visitor_.list(inner);
  for (const JsonView each : (*item)["items"].Items()) {
    if (Status visited = visitor_.object(each["kind"] ? TypeOf(each) : inner, each); !visited) return visited;
  }
  return {};
}

Status ObjectStream::EndDocument() {
  const auto document = JsonDocument::Parse(std::exchange(document_, {}));
  const bool had_items = std::exchange(had_items_, false);
  if (!document) return document.error();
  const JsonView root = document->Root();
  if (root.IsArray()) return {};
  const auto fields = root.Fields();
  if (std::ranges::count(fields, "kind", [](const auto& field) { return field.first; }) > 1 &&
      std::ranges::any_of(fields,
                          [](const auto& each) { return each.first == "kind" && each.second.Text() != "List"; }))
    return Error{"several objects run into one another. Put a line with --- between them"};
  // kubectl writes a list's kind last, and YAML that is cut off is often still valid.
  if (had_items && !root["kind"]) return Error{"its list has no kind, so the file seems to be cut off"};
  if (!root["kind"].Text().ends_with("List")) return visitor_.object(TypeOf(root), root);
  if (const Type type = ItemTypeOf(root); !type.kind.empty()) visitor_.list(type);
  return {};
}

Status ObjectStream::Finish() const {
  return depth_ == 0 && !in_logs_ && text_.empty()
             ? Status()
             : Error{"not valid JSON: it ends inside an object or a log, so the file seems to be cut off"};
}

}  // namespace ballast::cli
