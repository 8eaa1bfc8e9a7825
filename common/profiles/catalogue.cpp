#include "common/profiles/catalogue.h"

#include <algorithm>
#include <map>
#include <span>

#include "common/base/yaml.h"
#include "common/profiles/catalogue_notes.h"
#include "common/profiles/data.h"

namespace ballast::profiles {
namespace {

std::vector<api::Recognition> WaysByImage(JsonView json) {
  using enum kube::Requirement::Operator;
  api::Recognition way{json["images"].Strings()};
  if (json["without"]) way.pod_labels.requirements.push_back({json["without"].String(), kDoesNotExist});
  if (!json["components"]) return {way};
  std::vector<api::Recognition> ways;
  for (const char* key : {"app.kubernetes.io/component", "component"})
    ways.emplace_back(way).pod_labels.requirements.push_back({key, kIn, json["components"].Strings()});
  return ways;
}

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
  if (json["images"]) entry.ways = WaysByImage(json);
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

struct Contents {
  std::vector<CatalogueEntry> entries;
  std::vector<CatalogueNotes> notes;  // in step with them
};

const Contents& ReadOnce() {
  static const Contents kContents = [] {
    const auto documents = ParseYaml(DataFiles().at("catalogue"));
    Contents contents;
    for (const JsonView entry : documents->at(0).Root().Items()) {
      contents.entries.push_back(ReadCatalogueEntry(entry));
      contents.notes.push_back({entry["name"].String(), entry["minor"].IsTrue(), entry["noVote"].IsTrue()});
    }
    return contents;
  }();
  return kContents;
}

}  // namespace

bool Recognises(const api::Recognition& way, const kube::StatefulSet& set, bool by_sidecars) {
  const auto images = std::span(set.images).first(by_sidecars || set.images.empty() ? set.images.size() : 1);
  const auto is = [](std::string_view image, std::string_view name) {
    return name.ends_with('*') ? image.starts_with(name.substr(0, name.size() - 1)) : image == name;
  };
  return (way.images.empty() || std::ranges::find_first_of(images, way.images, is) != images.end()) &&
         way.pod_labels.Matches(set.pod_labels);
}

bool CatalogueEntry::Matches(const kube::StatefulSet& set, bool by_sidecars) const {
  if (!join_by.empty() && !set.pod_labels.Has(join_by.front())) return false;
  return std::ranges::any_of(ways, [&](const api::Recognition& way) { return Recognises(way, set, by_sidecars); }) ||
         std::ranges::count(owners, std::string_view(set.owner).substr(0, set.owner.find(' '))) > 0;
}

const std::vector<CatalogueEntry>& Catalogue() { return ReadOnce().entries; }

CatalogueNotes NotesOn(const kube::StatefulSet& set) {
  const auto& [entries, notes] = ReadOnce();
  CatalogueNotes found;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!entries[i].Matches(set, false)) continue;
    const bool only_tempers = notes[i].no_vote && entries[i].needs == Needs::kUnknown;
    if (found.application.empty() && entries[i].join_by.empty() && !only_tempers)
      found.application = notes[i].application;
    found.minor |= notes[i].minor;
    found.no_vote |= notes[i].no_vote;
  }
  return found;
}

}  // namespace ballast::profiles
