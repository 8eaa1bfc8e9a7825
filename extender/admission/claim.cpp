#include "extender/admission/claim.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/json.h"
#include "common/kube/quantity.h"
#include "common/rules/resize/claim_status.h"
#include "common/rules/resize/defaults.h"
#include "common/rules/resize/policy.h"
#include "extender/admission/claim_update.h"

namespace ballast::extender {
namespace {

// What the other claims of a StatefulSet's template have come to.
struct Siblings {
  Bytes largest;
  resize::Settings inherited;  // by the one that has most
};

// Every read here is live, since a set may have been annotated, or a sibling made or grown, a moment ago.
Result<std::optional<kube::StatefulSet>> ReadSetOf(const kube::Client& api, const kube::Object& claim) {
  for (const std::string& name : resize::PossibleSets(claim.name)) {
    const auto json = api.Get({kube::kStatefulSets, claim.ns, name});
    if (!json && json.error().NotFound()) continue;
    if (!json) return json.error();
    if (kube::StatefulSet set = kube::ParseStatefulSet(json->Root()); resize::IsClaimOf(set, claim)) return set;
  }
  return std::nullopt;
}

Result<Siblings> ReadSiblings(const kube::Client& api, const kube::StatefulSet& set, const kube::Object& claim) {
  Siblings siblings;
  const auto listed = api.List({kube::kClaims, claim.ns}, [&](JsonView json) {
    const kube::Claim other = kube::ParseClaim(json);
    if (resize::StemOf(other.name) != resize::StemOf(claim.name) || !resize::IsClaimOf(set, other)) return;
    siblings.largest = std::max(siblings.largest, resize::ParseClaimState(json).AttainableSize());
    if (resize::Settings inherited = resize::InheritedBy(other.annotations);
        inherited.size() > siblings.inherited.size())
      siblings.inherited = std::move(inherited);
  });
  if (!listed) return listed.error();
  return siblings;
}

Result<Bytes> LargestRequest(const kube::Client& api, const std::string& ns, const std::string& selector) {
  Bytes largest;
  const auto listed = api.List({kube::kClaims, ns, selector}, [&largest](JsonView json) {
    largest = std::max(largest, resize::ParseClaimState(json).request);
  });
  if (!listed) return listed.error();
  return largest;
}

// One new claim on its way through the webhook.
class NewClaim {
 public:
  NewClaim(const kube::Client& api, const Review& review)
      : api_(api), json_(review.object), claim_(kube::ParseClaim(json_)) {
    claim_.ns = review.ns;
  }

  Admission Admit() && {
    // Only what the claim itself says can get it refused.
    if (const Problem mistake = CheckGrouping()) return Admission::Refuse(400, *mistake);
    FollowSet();
    const Bytes own = resize::ParseClaimState(json_).request;
    const Bytes limit = resize::ReadLimit(claim_.annotations.Get(resize::kLimitKey)).value.value_or(Bytes());
    // The API server has better words for a claim without a request.
    if (own > Bytes() && own < limit) {
      FollowGroup();
      if (const Bytes request = resize::InitialRequest(own, largest_, limit); request != own) {
        Add("/spec/resources/requests/storage", kube::FormatQuantity(request));
        // It has annotations by now, since it has a limit.
        Add((Json::json_pointer("/metadata/annotations") / std::string(resize::kStartedLargerKey)).to_string(), "true");
      }
    }
    return {.warnings = std::move(warnings_), .json_patch = patch_.empty() ? "" : Dump(patch_)};
  }

 private:
  std::string GroupLabel() const { return resize::Tidy(claim_.annotations.Get(resize::kGroupByKey)); }

  void Add(const std::string& path, const Json& value) {
    patch_.push_back({{"op", "add"}, {"path", path}, {"value", value}});
  }

  Problem CheckGrouping() {
    const std::string label = GroupLabel();
    // A restored claim comes with what it once inherited.
    if (label.empty() || resize::InheritedBy(claim_.annotations).contains(resize::kGroupByKey)) return std::nullopt;
    if (claim_.labels.Get(label).empty())
      return resize::Quote(resize::kGroupByKey, label) + " names a label that the claim does not have; add the label";
    const std::string_view text = claim_.annotations.Get(resize::kLimitKey);
    const resize::Typed<Bytes> limit = resize::ReadLimit(text);
    if (resize::Tidy(text).empty() || !limit.doubt) return std::nullopt;
    std::string doubt = resize::Quote(resize::kLimitKey, text) + " " + *limit.doubt;
    if (!limit.value) return doubt;
    warnings_.push_back(std::move(doubt));
    return std::nullopt;
  }

  void FollowSet() {
    const auto set = ReadSetOf(api_, claim_);
    if (!set)
      return warnings_.push_back("Ballast cannot tell if a StatefulSet sizes the claim: " + set.error().message);
    const resize::Defaults defaults = *set ? resize::ReadDefaults(**set) : resize::Defaults();
    if (defaults.settings.empty()) return;
    const auto siblings = ReadSiblings(api_, **set, claim_);
    if (!siblings) {
      warnings_.push_back("the claim keeps its size, as its siblings cannot be read: " + siblings.error().message);
    } else if (!json_["spec"]["selector"] && claim_.volume.empty()) {
      // A claim that picks an existing volume would not bind if it asked for more.
      largest_ = siblings->largest;
    }
    // A slip on the set must not leave a new member without the limit, and so the size, that the others have.
    if (defaults.usable || siblings) Annotate(defaults.usable ? defaults.settings : siblings->inherited);
  }

  void Annotate(const resize::Settings& settings) {
    const resize::AnnotationChanges changes = resize::Inherit(settings, claim_.annotations);
    if (changes.empty()) return;
    const JsonView present = json_["metadata"]["annotations"];
    Json annotations = present.IsObject() ? ToJson(present) : Json::object();
    for (const auto& [key, value] : changes) {
      annotations.merge_patch({{key, value ? Json(*value) : Json()}});
      claim_.annotations.Set(key, value.value_or(""));
    }
    Add("/metadata/annotations", annotations);
  }

  void FollowGroup() {
    const std::string label = GroupLabel();
    const std::string_view group = claim_.labels.Get(label);
    if (group.empty()) return;
    if (const auto largest = LargestRequest(api_, claim_.ns, fmt::format("{}={}", label, group))) {
      largest_ = std::max(largest_, *largest);
    } else {
      warnings_.push_back("the claim keeps its size, as its group cannot be read: " + largest.error().message);
    }
  }

  const kube::Client& api_;
  const JsonView json_;
  kube::Claim claim_;
  Bytes largest_;
  Json patch_ = Json::array();
  std::vector<std::string> warnings_;
};

}  // namespace

Admission AdmitClaim(const kube::Client& api, const Review& review) {
  const kube::Client bounded = api.Until(review.deadline);
  return review.operation == Operation::kUpdate ? AdmitClaimUpdate(bounded, review) : NewClaim(bounded, review).Admit();
}

}  // namespace ballast::extender
