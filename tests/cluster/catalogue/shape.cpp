#include "tests/cluster/catalogue/shape.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>

#include "common/base/json.h"
#include "common/base/system/files.h"
#include "common/base/yaml.h"
#include "tests/lab/await.h"
#include "tests/lab/paths.h"

namespace ballast::lab {
namespace {

std::filesystem::path ShapesFolder() { return SourcePath("tests/cluster/catalogue/shapes"); }

Ring ParseRing(JsonView json) {
  Ring ring{.pattern = json["pods"].String(),
            .pods = std::regex(json["pods"].String()),
            .size = static_cast<std::size_t>(json["size"].Int().value())};
  if (json["spare"].Text() != "one-rack") ring.spare = static_cast<std::size_t>(json["spare"].Int().value());
  return ring;
}

std::vector<std::string> Copies(JsonView manifest) {
  if (!manifest["each"]) return {manifest.Dump()};
  Json object = ToJson(manifest);
  object.erase("each");
  std::vector<std::string> copies;
  for (const std::string& value : manifest["each"].Strings())
    copies.push_back(std::regex_replace(Dump(object), std::regex(R"(\$EACH)"), value));
  return copies;
}

}  // namespace

PodNames Ring::Among(const PodNames& names) const {
  PodNames own = names;
  std::erase_if(own, [this](const std::string& name) { return !std::regex_match(name, pods); });
  return own;
}

bool Ring::Survives(const PodNames& down) const {
  std::map<std::string, std::size_t> by_capture;
  for (const std::string& name : down) {
    if (std::smatch match; std::regex_match(name, match, pods)) ++by_capture[match.str(1)];
  }
  if (!spare) return by_capture.size() <= 1;
  return std::ranges::all_of(by_capture, [this](const auto& shard) { return shard.second <= *spare; });
}

std::vector<std::string> ShapeNames() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(ShapesFolder())) names.push_back(file.path().stem());
  std::ranges::sort(names);
  return names;
}

Shape ReadShape(const std::string& name) {
  const std::vector<JsonDocument> documents = Must(ParseYaml(Must(ReadFile(ShapesFolder() / (name + ".yaml")))));
  Shape shape{.nodes_per_zone = static_cast<int>(documents.at(0)["nodesPerZone"].Int().value_or(2))};
  for (const JsonView ring : documents.at(0)["truth"].Items()) shape.truth.push_back(ParseRing(ring));
  for (const JsonDocument& manifest : std::span(documents).subspan(1)) {
    const bool budget = manifest["kind"].Text() == "PodDisruptionBudget";
    for (std::string& copy : Copies(manifest.Root())) {
      (budget ? shape.budgets : shape.workloads).push_back(std::move(copy));
      if (!budget) shape.pods += static_cast<std::size_t>(manifest["spec"]["replicas"].Int().value_or(1));
    }
  }
  return shape;
}

}  // namespace ballast::lab
