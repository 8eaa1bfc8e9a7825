#include "common/base/yaml.h"

#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "common/base/text.h"

namespace ballast {
namespace {

// Aliases can multiply a small file into a huge one. They may add this much, and a few times what has been read.
constexpr std::size_t kAliasAllowance = 16 << 20;
constexpr std::size_t kAliasFactor = 4;
// Of YAML that gives no piece of JSON, and so must be held in memory.
constexpr std::size_t kLongestPiece = 32 << 20;

struct BadYaml : std::runtime_error {
  using runtime_error::runtime_error;
};

// Writes JSON as libyaml's events arrive.
class YamlConverter {
 public:
  enum class Pieces { kDocuments, kItems };

  YamlConverter(ByteSource read, Pieces pieces) : read_(std::move(read)), pieces_(pieces) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input(&parser_, Fill, this);
  }
  YamlConverter(const YamlConverter&) = delete;
  YamlConverter& operator=(const YamlConverter&) = delete;
  ~YamlConverter() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Status Run(const std::function<Status(std::string_view)>& write) try {
    while (event_.type != YAML_STREAM_END_EVENT) {
      yaml_event_delete(&event_);
      if (yaml_parser_parse(&parser_, &event_) == 0) return input_ ? ParserError() : input_;
      Take();
      if (!AtEndOfPiece()) continue;
      const bool empty = json_.empty() || (open_.empty() && json_ == "null");
      if (Status written = empty ? Status() : write(json_); !written) return written;
      json_.clear();
      held_ = 0;
      for (Collection& collection : open_) collection.start.reset();
    }
    return {};
  } catch (const BadYaml& failure) {
    return Error{fmt::format("not valid YAML: line {}: {}", event_.start_mark.line + 1, failure.what())};
  }

 private:
  struct Collection {
    std::string anchor;
    std::optional<std::size_t> start;  // in json_, until that is handed over
    bool map = false;
    std::size_t nodes = 0;  // keys count too
    bool merges = false;
  };

  static std::string_view Text(const yaml_char_t* text) {
    return text == nullptr ? "" : reinterpret_cast<const char*>(text);
  }

  static int Fill(void* converter, unsigned char* buffer, std::size_t size, std::size_t* filled) {
    YamlConverter& self = *static_cast<YamlConverter*>(converter);
    const Result<std::size_t> got = self.read_({reinterpret_cast<char*>(buffer), size});
    *filled = got ? *got : 0;
    self.input_ = got;
    // What was not spent on earlier pieces must not pile up for one.
    self.allowance_ = std::min(self.allowance_ + kAliasFactor * *filled, kAliasAllowance + kLongestPiece);
    self.held_ += *filled;
    if (self.held_ > kLongestPiece)
      self.input_ = Error{fmt::format("it holds an object of over {} MiB", kLongestPiece >> 20)};
    return self.input_ ? 1 : 0;
  }

  Status ParserError() const {
    if (parser_.problem == nullptr) return Error{"there is not enough memory to read it"};
    if (parser_.error == YAML_READER_ERROR)
      return Error{fmt::format("it is not UTF-8 or UTF-16 text: byte {}: {}", parser_.problem_offset, parser_.problem)};
    return Error{fmt::format("not valid YAML: line {}: {}", parser_.problem_mark.line + 1, parser_.problem)};
  }

  bool AtKey() const { return !open_.empty() && open_.back().map && open_.back().nodes % 2 == 0; }

  bool AtEndOfPiece() const {
    const auto needed_whole = [](const Collection& each) { return each.merges || !each.anchor.empty(); };
    return open_.empty() || (pieces_ == Pieces::kItems && open_.size() <= 2 && !open_.back().map &&
                             std::ranges::none_of(open_, needed_whole));
  }

  void Take() {
    switch (event_.type) {
      case YAML_DOCUMENT_START_EVENT:
        return anchors_.clear();
      case YAML_SCALAR_EVENT:
        return Scalar();
      case YAML_ALIAS_EVENT:
        return Alias();
      case YAML_SEQUENCE_START_EVENT:
        return Open(Text(event_.data.sequence_start.anchor), false);
      case YAML_MAPPING_START_EVENT:
        return Open(Text(event_.data.mapping_start.anchor), true);
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        return Close();
      default:
        return;
    }
  }

  void Scalar() {
    const auto& scalar = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const bool plain = scalar.style == YAML_PLAIN_SCALAR_STYLE && scalar.tag == nullptr;
    const bool typed = plain && !AtKey();
    const std::size_t start = Begin();
    if (plain && AtKey() && text == "<<") open_.back().merges = true;
    const auto number = typed ? ParseInt(text) : std::nullopt;
    if (typed && (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL")) {
      json_ += "null";
    } else if (typed && (text == "true" || text == "True" || text == "TRUE")) {
      json_ += "true";
    } else if (typed && (text == "false" || text == "False" || text == "FALSE")) {
      json_ += "false";
    } else if (number && std::to_string(*number) == text) {
      json_ += text;
    } else {
      AppendQuoted(json_, text);
    }
    End(start, Text(scalar.anchor));
  }

  void Alias() {
    const auto found = anchors_.find(Text(event_.data.alias.anchor));
    if (found == anchors_.end()) throw BadYaml("an alias has no anchor, or its aliases never end");
    if (AtKey() && !found->second.starts_with('"')) throw BadYaml("a key is not text");
    Spend(found->second.size());
    const std::size_t start = Begin();
    json_ += found->second;
    End(start, "");
  }

  void Open(std::string_view anchor, bool map) {
    if (AtKey()) throw BadYaml("a key is not text");
    if (std::ssize(open_) >= JsonDocument::kMaxDepth)
      throw BadYaml(fmt::format("it is nested deeper than {} levels", JsonDocument::kMaxDepth));
    const std::size_t start = Begin();
    open_.push_back({std::string(anchor), start, map});
    json_ += map ? '{' : '[';
  }

  void Close() {
    const Collection closed = std::move(open_.back());
    open_.pop_back();
    json_ += closed.map ? '}' : ']';
    if (closed.merges && !closed.start) throw BadYaml("at the top of a document, << must come before any list");
    if (closed.merges) Merge(*closed.start);
    End(closed.start.value_or(0), closed.anchor);
  }

  // Returns where the node's text will start.
  std::size_t Begin() {
    if (!open_.empty() && open_.back().nodes > 0) json_ += open_.back().map && !AtKey() ? ':' : ',';
    return json_.size();
  }

  void End(std::size_t start, std::string_view anchor) {
    if (!anchor.empty()) {
      Spend(json_.size() - start);
      anchors_[std::string(anchor)] = json_.substr(start);
    }
    if (!open_.empty()) ++open_.back().nodes;
  }

  void Spend(std::size_t bytes) {
    if (bytes > allowance_) throw BadYaml("its aliases expand to far more than its size");
    allowance_ -= bytes;
  }

  // In the map at `start`, replaces the key << with those fields of its maps that this one lacks.
  void Merge(std::size_t start) {
    Spend(json_.size() - start);
    const auto parsed = JsonDocument::Parse(std::string_view(json_).substr(start));
    if (!parsed) throw BadYaml(parsed.error().message);
    const JsonView merged = (*parsed)["<<"];
    std::vector<JsonView> sources = merged.IsArray() ? merged.Items() : std::vector{merged};
    sources.insert(sources.begin(), parsed->Root());
    std::set<std::string_view> seen{"<<"};
    json_.resize(start + 1);
    for (const JsonView source : sources) {
      for (const auto& [key, value] : source.Fields()) {
        if (!seen.insert(key).second) continue;
        if (json_.size() > start + 1) json_ += ',';
        AppendQuoted(json_, key);
        json_.append(":").append(value.Dump());
      }
    }
    json_ += '}';
  }

  const ByteSource read_;
  const Pieces pieces_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  Status input_;
  std::size_t held_ = 0;
  std::size_t allowance_ = kAliasAllowance;
  std::string json_;
  std::vector<Collection> open_;
  std::map<std::string, std::string, std::less<>> anchors_;
};

}  // namespace

Status StreamYaml(const ByteSource& read, const std::function<Status(std::string_view json)>& write) {
  return YamlConverter(read, YamlConverter::Pieces::kItems).Run(write);
}

Result<std::vector<JsonDocument>> ParseYaml(std::string_view text) {
  const auto read = [&text](std::span<char> buffer) {
    const std::size_t size = text.copy(buffer.data(), buffer.size());
    text.remove_prefix(size);
    return size;
  };
  std::vector<JsonDocument> documents;
  const Status status =
      YamlConverter(read, YamlConverter::Pieces::kDocuments).Run([&](std::string_view json) -> Status {
        auto document = JsonDocument::Parse(json);
        if (!document) return document.error();
        documents.push_back(*std::move(document));
        return {};
      });
  if (!status) return status.error();
  return documents;
}

}  // namespace ballast
