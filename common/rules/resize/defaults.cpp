#include "common/rules/resize/defaults.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "common/rules/resize/policy.h"

namespace ballast::resize {
namespace {

template <auto Read>
Problem DoubtOf(std::string_view text) {
  return Read(text).doubt;
}

Problem DoubtOfLabelKey(std::string_view text) {
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '/';
  };
  return std::ranges::all_of(text, fits) ? Problem() : "is not the key of a label, such as \"app\"";
}

struct Inheritable {
  std::string_view key;
  Problem (*doubt)(std::string_view);
};

// The chart's admission policy for the extender lists the same keys.
constexpr std::array<Inheritable, 11> kInheritable{{{kLimitKey, DoubtOf<ReadLimit>},
                                                    {kThresholdKey, DoubtOf<ReadAmount>},
                                                    {kInodesThresholdKey, DoubtOf<ReadInodePercent>},
                                                    {kIncreaseKey, DoubtOf<ReadAmount>},
                                                    {kGroupByKey, DoubtOfLabelKey},
                                                    {kLeadTimeKey, DoubtOf<ReadDuration>},
                                                    {kMinIncreaseKey, DoubtOf<ReadSize>},
                                                    {kMinSizeKey, DoubtOf<ReadSize>},
                                                    {kRoundToKey, DoubtOf<ReadSize>},
                                                    {kCooldownKey, DoubtOf<ReadDuration>},
                                                    {kMinFreeInodesKey, DoubtOf<ReadCount>}}};

const Inheritable* FindInheritable(std::string_view key) {
  const auto* found = std::ranges::find(kInheritable, key, &Inheritable::key);
  return found == kInheritable.end() ? nullptr : found;
}

// Why an annotation that looks like a setting is none.
Problem WhyNoSetting(std::string_view key) {
  if (const std::string_view meant = KeyLike(key); FindInheritable(meant) != nullptr)
    return fmt::format("did you mean the key {}?", meant);
  if (key == kEnabledKey) return "it belongs on the StorageClass";
  return key.starts_with(kAutoresizerPrefix) ? Problem("there is no such setting") : Problem();
}

std::optional<std::int64_t> OrdinalIn(std::string_view claim_name) {
  const std::size_t dash = claim_name.rfind('-');
  const std::string_view digits = dash == std::string_view::npos ? "" : claim_name.substr(dash + 1);
  return digits.size() > 1 && digits[0] == '0' ? std::nullopt : ParseInt(digits);
}

}  // namespace

Defaults ReadDefaults(const kube::StatefulSet& set) {
  Defaults defaults;
  std::vector<std::string> bad;
  std::vector<std::string> remarks;
  for (const auto& [key, text] : set.annotations) {
    const Inheritable* setting = FindInheritable(key);
    if (setting == nullptr) {
      if (const Problem why = WhyNoSetting(key)) remarks.push_back(Quote(key, text) + " is ignored: " + *why);
    } else if (std::string value = Tidy(text); !value.empty()) {
      // Also a value that is only unlikely: on the claims, it would bring a Warning for each.
      if (const Problem doubt = setting->doubt(value)) bad.push_back(Quote(key, text) + " " + *doubt);
      defaults.settings.emplace(key, std::move(value));
    }
  }
  defaults.usable = bad.empty();
  if (!defaults.settings.empty() && set.claim_templates.empty())
    remarks.emplace_back("It has no volumeClaimTemplates, so put the volume settings on the claims themselves");
  if (!defaults.usable)
    remarks.insert(remarks.begin(), "Its claims keep their settings until this is corrected: " + Join(bad, " | "));
  if (!remarks.empty()) defaults.warning = Join(remarks, " | ");
  return defaults;
}

Settings InheritedBy(const kube::Labels& annotations) {
  Settings inherited;
  for (const std::string& entry : Split(annotations.Get(kInheritedKey), ',')) {
    const std::string key = entry.substr(0, entry.find('='));
    const std::string_view value = annotations.Get(key);
    if (FindInheritable(key) != nullptr && entry == fmt::format("{}={}", key, value)) inherited.emplace(key, value);
  }
  return inherited;
}

AnnotationChanges Inherit(const Settings& settings, const kube::Labels& annotations) {
  const Settings inherited = InheritedBy(annotations);
  AnnotationChanges changes;
  for (const auto& [key, value] : inherited) {
    if (!settings.contains(key)) changes[key] = std::nullopt;
  }
  std::vector<std::string> record;
  for (const auto& [key, value] : settings) {
    if (!inherited.contains(key) && !Tidy(annotations.Get(key)).empty()) continue;
    if (annotations.Get(key) != value) changes[key] = value;
    record.push_back(fmt::format("{}={}", key, value));
  }
  if (const std::string text = Join(record, ","); text != annotations.Get(kInheritedKey))
    changes[std::string(kInheritedKey)] = text.empty() ? std::nullopt : std::optional(text);
  return changes;
}

std::string_view StemOf(std::string_view claim_name) {
  return OrdinalIn(claim_name) ? claim_name.substr(0, claim_name.rfind('-')) : "";
}

std::vector<std::string> StemsOf(const kube::StatefulSet& set) {
  std::vector<std::string> stems;
  stems.reserve(set.claim_templates.size());
  for (const std::string& name : set.claim_templates) stems.push_back(name + "-" + set.name);
  return stems;
}

std::vector<std::string> PossibleSets(std::string_view claim_name) {
  const std::string_view stem = StemOf(claim_name);
  std::vector<std::string> names;
  for (std::size_t i = 1; i + 1 < stem.size(); ++i) {
    if (stem[i] == '-' && stem[i + 1] != '-') names.emplace_back(stem.substr(i + 1));
  }
  return names;
}

bool IsClaimOf(const kube::StatefulSet& set, const kube::Object& claim) {
  if (claim.ns != set.ns || std::ranges::count(StemsOf(set), StemOf(claim.name)) == 0) return false;
  // One that was made by hand lacks the labels, and a copy such as data-db-2030 has no member either.
  const std::int64_t place = *OrdinalIn(claim.name) - set.first_ordinal;
  return (place >= 0 && place < set.replicas) || set.selector.Matches(claim.labels);
}

bool IsLeftBy(const kube::StatefulSet& set, const kube::Object& claim) {
  return IsClaimOf(set, claim) && *OrdinalIn(claim.name) - set.first_ordinal >= set.replicas;
}

}  // namespace ballast::resize
