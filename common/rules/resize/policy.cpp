#include "common/rules/resize/policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "common/kube/quantity.h"

namespace ballast::resize {
namespace {

constexpr std::array kKeys{kEnabledKey,          kLimitKey,         kThresholdKey, kInodesThresholdKey, kIncreaseKey,
                           kPreviousCapacityKey, kGroupByKey,       kLeadTimeKey,  kMinIncreaseKey,     kRoundToKey,
                           kCooldownKey,         kMinFreeInodesKey, kMinSizeKey};

// A key's name without its prefix, case and punctuation.
std::string Skeleton(std::string_view key) {
  std::string letters;
  for (const unsigned char c : key.substr(key.find('/') + 1)) {
    if (std::isalpha(c) != 0) letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

Typed<Bytes> ReadPreviousCapacity(std::string_view text) {
  if (const auto count = ParseInt(Tidy(text))) return {Bytes{*count}};
  return {std::nullopt, "is not a whole number of bytes; remove it"};
}

class Reader {
 public:
  enum class IfUnusable { kStop, kIgnore };

  Reader(const kube::Labels& claim, const StorageClass& storage_class, Policy& policy)
      : claim_(claim), class_(storage_class), policy_(policy) {}

  template <class T>
  std::optional<T> FromClaim(std::string_view key, Typed<T> (*read)(std::string_view), IfUnusable if_unusable) {
    return Read(claim_, "", key, read, if_unusable);
  }

  template <class T>
  std::optional<T> FromClass(std::string_view key, Typed<T> (*read)(std::string_view), IfUnusable if_unusable) {
    return Read(class_.annotations, " on StorageClass " + class_.name, key, read, if_unusable);
  }

  template <class T>
  std::optional<T> FromEither(std::string_view key, Typed<T> (*read)(std::string_view), IfUnusable if_unusable) {
    const std::optional<T> own = FromClaim(key, read, if_unusable);
    return own ? own : FromClass(key, read, if_unusable);
  }

  void ReportMisspeltKeys() {
    for (const auto& [key, value] : claim_) {
      if (std::ranges::find(kKeys, key) != kKeys.end()) continue;
      if (const std::string_view meant = KeyLike(key); !meant.empty()) {
        policy_.warnings.push_back(fmt::format("{} is ignored; did you mean the key {}?", Quote(key, value), meant));
      } else if (key.starts_with(kAutoresizerPrefix)) {
        policy_.warnings.push_back(Quote(key, value) + " is ignored: there is no such annotation");
      }
    }
  }

 private:
  template <class T>
  std::optional<T> Read(const kube::Labels& annotations, std::string_view place, std::string_view key,
                        Typed<T> (*read)(std::string_view), IfUnusable if_unusable) {
    const std::string_view text = annotations.Get(key);
    if (Tidy(text).empty()) return std::nullopt;
    const Typed<T> typed = read(text);
    if (!typed.doubt) return typed.value;
    const bool stops = !typed.value && if_unusable == IfUnusable::kStop;
    policy_.valid = policy_.valid && !stops;
    const std::string_view effect = stops ? "The claim will not grow: " : typed.value ? "" : "Ignored: ";
    policy_.warnings.push_back(fmt::format("{}{}{} {}", effect, Quote(key, text), place, *typed.doubt));
    return typed.value;
  }

  const kube::Labels& claim_;
  const StorageClass& class_;
  Policy& policy_;
};

}  // namespace

std::string Quote(std::string_view key, std::string_view value) {
  constexpr std::size_t kLongest = 64;
  return fmt::format("{}: \"{}{}\"", key, value.substr(0, kLongest), value.size() > kLongest ? "..." : "");
}

bool IsEnabled(const StorageClass& storage_class) {
  return ReadSwitch(storage_class.annotations.Get(kEnabledKey)).value.value_or(false);
}

bool IsLimit(std::string_view text) { return !Tidy(text).empty() && ReadLimit(text).value != Bytes(); }

std::string_view KeyLike(std::string_view key) {
  const auto* meant = std::ranges::find(kKeys, Skeleton(key), Skeleton);
  return meant == kKeys.end() ? "" : *meant;
}

Policy ReadPolicy(const kube::Labels& annotations, const StorageClass* storage_class, bool every_class) {
  using enum Reader::IfUnusable;
  Policy policy;
  if (const std::string_view mark = annotations.Get(kCannotGrowKey); !mark.empty()) policy.mark = mark;
  if (storage_class == nullptr) return policy;
  Reader reader(annotations, *storage_class, policy);
  if (!every_class && !IsEnabled(*storage_class)) {
    if (annotations.Has(kLimitKey)) reader.FromClass(kEnabledKey, ReadSwitch, kStop);
    return policy;
  }

  reader.ReportMisspeltKeys();
  if (const std::string_view text = storage_class->annotations.Get(kLimitKey);
      !text.empty() && !annotations.Has(kLimitKey)) {
    policy.warnings.push_back(fmt::format("{} on StorageClass {} is ignored; each claim needs a limit of its own",
                                          Quote(kLimitKey, text), storage_class->name));
  }
  const std::optional<Bytes> limit = reader.FromClaim(kLimitKey, ReadLimit, kStop);
  if (policy.valid && limit.value_or(Bytes()) == Bytes()) {
    if (const std::string_view text = annotations.Get(kMinSizeKey); !limit && !Tidy(text).empty())
      policy.warnings.push_back(
          fmt::format("{} is ignored until the claim has a {}", Quote(kMinSizeKey, text), kLimitKey));
    return policy;
  }

  policy.opted_in = true;
  policy.limit = limit;
  policy.expandable = storage_class->expandable;
  policy.threshold = reader.FromEither(kThresholdKey, ReadAmount, kStop).value_or(policy.threshold);
  policy.increase = reader.FromEither(kIncreaseKey, ReadAmount, kStop).value_or(policy.increase);
  policy.previous_capacity = reader.FromClaim(kPreviousCapacityKey, ReadPreviousCapacity, kStop);
  // Removing the previous capacity is how a user says "try again".
  if (policy.previous_capacity)
    policy.awaited = {ParseInt(annotations.Get(kAwaitedBytesKey)), ParseInt(annotations.Get(kAwaitedInodesKey))};
  policy.last_resize = ParseTime(annotations.Get(kLastResizeKey));

  // A slip in one of our own annotations must not let a volume fill that would have grown without it.
  const auto min_free_inodes = reader.FromEither(kMinFreeInodesKey, ReadCount, kIgnore);
  policy.min_free_inodes = min_free_inodes.value_or(0);
  policy.inodes_threshold = reader.FromEither(kInodesThresholdKey, ReadInodePercent, kStop)
                                .value_or(min_free_inodes ? Amount{0} : policy.inodes_threshold);
  policy.min_increase = reader.FromEither(kMinIncreaseKey, ReadSize, kIgnore).value_or(policy.min_increase);
  policy.min_size = reader.FromEither(kMinSizeKey, ReadSize, kIgnore).value_or(policy.min_size);
  if (const auto siblings = kube::ParseQuantity(annotations.Get(kSiblingsSizeKey)); siblings && policy.limit)
    policy.min_size = std::max(policy.min_size, std::min(*siblings, *policy.limit));
  policy.round_to = reader.FromEither(kRoundToKey, ReadSize, kIgnore).value_or(policy.round_to);
  policy.lead_time = reader.FromEither(kLeadTimeKey, ReadDuration, kIgnore).value_or(policy.lead_time);
  policy.cooldown = reader.FromEither(kCooldownKey, ReadDuration, kIgnore).value_or(policy.cooldown);
  return policy;
}

}  // namespace ballast::resize
