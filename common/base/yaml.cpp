#include "common/base/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "common/base/text.h"

namespace ballast {
namespace {

void AppendScalar(std::string& json, const YAML::Node& node) {
  const std::string& text = node.Scalar();
  const bool unquoted = node.Tag() == "?";
  const auto number = ParseInt(text);
  if (unquoted && (text == "true" || text == "True" || text == "TRUE")) {
    json += "true";
  } else if (unquoted && (text == "false" || text == "False" || text == "FALSE")) {
    json += "false";
  } else if (unquoted && number && std::to_string(*number) == text) {
    json += text;
  } else {
    AppendQuoted(json, text);
  }
}

void Append(std::string& json, const YAML::Node& node, int depth) {
  // Aliases can form cycles, or multiply a small file into a huge one.
  if (depth > JsonDocument::kMaxDepth || json.size() > (64 << 20)) throw std::length_error("its aliases never end");
  if (node.IsScalar()) return AppendScalar(json, node);
  if (node.IsNull()) {
    json += "null";
    return;
  }
  json += node.IsMap() ? '{' : '[';
  const char* separator = "";
  for (const auto& entry : node) {
    json += std::exchange(separator, ",");
    if (node.IsMap()) {
      AppendQuoted(json, entry.first.Scalar());
      json += ':';
    }
    Append(json, node.IsMap() ? entry.second : entry, depth + 1);
  }
  json += node.IsMap() ? '}' : ']';
}

}  // namespace

Result<std::vector<JsonDocument>> ParseYaml(std::string_view text) {
  // yaml-cpp knows neither JSON's surrogate pairs nor a carriage return alone as the end of a line.
  if (auto json = JsonDocument::Parse(text); json && json->Root().IsObject()) return std::vector{*std::move(json)};
  std::string lines(text);
  if (lines.find('\n') == std::string::npos) std::ranges::replace(lines, '\r', '\n');

  std::vector<JsonDocument> documents;
  try {
    for (const YAML::Node& node : YAML::LoadAll(lines)) {
      if (node.IsNull()) continue;
      std::string json;
      Append(json, node, 0);
      auto document = JsonDocument::Parse(json);
      if (!document) return Error{"not valid YAML: it is not UTF-8 or UTF-16 text"};
      documents.push_back(*std::move(document));
    }
  } catch (const YAML::Exception& failure) {
    return Error{fmt::format("not valid YAML: line {}: {}", failure.mark.line + 1, failure.msg)};
  } catch (const std::length_error& failure) {
    return Error{fmt::format("not valid YAML: {}", failure.what())};
  }
  return documents;
}

}  // namespace ballast
