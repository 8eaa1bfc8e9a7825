#include "common/profiles/catalogue.h"

#include <algorithm>
#include <map>
#include <span>

#include "common/base/yaml.h"
#include "common/profiles/data.h"

namespace ballast::profiles {
namespace {

CatalogueEntry ReadCatalogueEntry(JsonView json) {
  static const std::map<std::string_view, Needs> kNeeds{{"Shards", Needs::kShards}, {"Majority", Needs::kMajority},
                                                        {"", Needs::kUnknown},      {"Standbys", Needs::kStandbys},
                                                        {"Copies", Needs::kCopies}, {"None", Needs::kNone}};
  CatalogueEntry entry{.name = json["name"].String(),
                       .profile = json["profile"].String(),
                       .needs = kNeeds.at(json["needs"].Text()),
                       .owners = json["owners"].Strings(),
                       .join_by = json["joinBy"].Strings(),
                       .one_set_at_a_time = json["oneSetAtATime"].IsTrue()};
  if (json["images"]) entry.ways.push_back({json["images"].Strings()});
  for (const JsonView labels : json["labels"].Items()) {
    using enum kube::Requirement::Operator;
    kube::LabelSelector& selector = entry.ways.emplace_back().pod_labels;
    for (const auto& [key, value] : labels.Fields()) {
      selector.requirements.push_back(value.Text() == "*" ? kube::Requirement{std::string(key), kExists}
                                                          : kube::Requirement{std::string(key), kIn, {value.String()}});
    }
  }
  if (entry.ways.empty() && !entry.join_by.empty()) entry.ways.emplace_back();
  return entry;
}

}  // namespace

bool Recognises(const api::Recognition& way, const kube::StatefulSet& set, bool by_sidecars) {
  const auto images = std::span(set.images).first(by_sidecars || set.images.empty() ? set.images.size() : 1);
  const auto is = [](std::string_view image, std::string_view name) {
    return name.ends_with('*') ? image.starts_with(name.substr(0, name.size() - 1)) : image == name;
  };
  return way.pod_labels.Matches(set.pod_labels) &&
         (way.images.empty() || std::ranges::find_first_of(images, way.images, is) != images.end());
}

bool CatalogueEntry::Matches(const kube::StatefulSet& set, bool by_sidecars) const {
  if (!join_by.empty() && !set.pod_labels.Has(join_by.front())) return false;
  return std::ranges::any_of(ways, [&](const api::Recognition& way) { return Recognises(way, set, by_sidecars); }) ||
         std::ranges::count(owners, std::string_view(set.owner).substr(0, set.owner.find(' '))) > 0;
}

const std::vector<CatalogueEntry>& Catalogue() {
  static const std::vector<CatalogueEntry> kEntries = [] {
    const auto documents = ParseYaml(DataFiles().at("catalogue"));
    std::vector<CatalogueEntry> entries;
    for (const JsonView entry : documents->at(0).Root().Items()) entries.push_back(ReadCatalogueEntry(entry));
    return entries;
  }();
  return kEntries;
}

}  // namespace ballast::profiles
