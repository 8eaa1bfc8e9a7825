#include <fmt/core.h>

#include "common/kube/quantity.h"
#include "common/rules/resize/claim_status.h"
#include "common/rules/resize/defaults.h"
#include "common/rules/resize/policy.h"
#include "extender/controllers/controller.h"

namespace ballast::extender {
namespace {

// The API server drops an event after an hour.
constexpr Duration kRepeatSetWarning = 30min;

std::vector<std::string> StemKeysOfSet(const kube::StatefulSet& set) {
  std::vector<std::string> keys = resize::StemsOf(set);
  for (std::string& key : keys) key = kube::Key(set.ns, key);
  return keys;
}

std::vector<std::string> StemKeysOfClaim(const kube::Claim& claim) {
  const std::string_view stem = resize::StemOf(claim.name);
  return stem.empty() ? std::vector<std::string>() : std::vector{kube::Key(claim.ns, stem)};
}

class ClaimDefaultsController final : public Controller {
 public:
  explicit ClaimDefaultsController(const Context& context)
      : Controller(context, {"claims' defaults", 2, {&context.caches.sets, &context.caches.claims}}) {
    caches_.sets.OnChange([this](const auto& before, const auto& after) {
      if (!SameSpec(before, after) || before->annotations != after->annotations)
        queue_.Add((after ? after : before)->Key());
    });
    caches_.claims.OnChange([this](const auto& before, const auto& after) {
      if (!after || (before && before->annotations == after->annotations && before->labels == after->labels)) return;
      if (const kube::StatefulSetPtr set = SetOf(*after)) queue_.Add(set->Key());
    });
  }

  void ReviewAll() override {
    for (const kube::StatefulSetPtr& set : caches_.sets.All()) queue_.Add(set->Key());
  }

 private:
  struct Change {
    std::shared_ptr<const kube::Claim> claim;
    resize::AnnotationChanges annotations;
  };
  struct Warned {
    std::string about;  // the set's UID and the message
    MonoTime repeat_at;
  };

  // Two sets can name the same claim. Only one may have it, or they would undo each other's writes.
  kube::StatefulSetPtr SetOf(const kube::Claim& claim) const {
    kube::StatefulSetPtr found;
    for (kube::StatefulSetPtr& set : caches_.sets.By(sets_by_stem_, kube::Key(claim.ns, resize::StemOf(claim.name)))) {
      if (resize::IsClaimOf(*set, claim) && (!found || set->name.size() > found->name.size())) found = std::move(set);
    }
    return found;
  }

  std::vector<Change> ChangesFor(const kube::StatefulSet& set, const resize::Settings& settings) const {
    std::vector<Change> changes;
    for (const std::string& stem : StemKeysOfSet(set)) {
      for (const auto& claim : caches_.claims.By(claims_by_stem_, stem)) {
        resize::AnnotationChanges annotations = resize::Inherit(settings, claim->annotations);
        if (annotations.empty() || claim->deleting) continue;
        if (const kube::StatefulSetPtr owner = SetOf(*claim); owner && owner->uid == set.uid)
          changes.push_back({claim, std::move(annotations)});
      }
    }
    return changes;
  }

  // A claim that a scale-down has left is not mounted, so it cannot grow until it is used again.
  Status NoteSiblingsSize(const kube::StatefulSet& set, const std::string& stem) const {
    auto left = caches_.claims.By(claims_by_stem_, stem);
    std::erase_if(left, [&](const auto& claim) {
      return !resize::IsLeftBy(set, *claim) || !resize::IsLimit(claim->annotations.Get(resize::kLimitKey));
    });
    if (left.empty()) return {};
    std::map<std::string, Bytes> sizes;
    Bytes largest;
    const auto listed = api_.List({kube::kClaims, set.ns}, [&](JsonView json) {
      const kube::Claim claim = kube::ParseClaim(json);
      if (kube::Key(set.ns, resize::StemOf(claim.name)) != stem || !resize::IsClaimOf(set, claim)) return;
      sizes[claim.name] = resize::ParseClaimState(json).AttainableSize();
      if (!resize::IsLeftBy(set, claim)) largest = std::max(largest, sizes[claim.name]);
    });
    if (!listed) return listed;
    const std::string size = kube::FormatQuantity(largest);
    for (const auto& claim : left) {
      if (sizes[claim->name] >= largest || claim->annotations.Get(resize::kSiblingsSizeKey) == size) continue;
      const Status noted = Annotate(kube::kClaims, *claim, {{std::string(resize::kSiblingsSizeKey), size}});
      if (!noted && !noted.error().NotFound()) return noted;
    }
    return {};
  }

  WorkQueue::Outcome Reconcile(const std::string& key) override {
    const kube::StatefulSetPtr set = caches_.sets.Get(key);
    if (!set || set->deleting) {
      WarningIsDue(key, std::nullopt);
      return WorkQueue::Done();
    }
    const resize::Defaults defaults = resize::ReadDefaults(*set);
    if (WarningIsDue(key, defaults.warning ? set->uid + *defaults.warning : Problem()))
      events_.Warning(kube::kStatefulSets, *set, "InvalidAnnotation", *defaults.warning);

    if (const auto changes = defaults.usable ? ChangesFor(*set, defaults.settings) : std::vector<Change>();
        !changes.empty()) {
      // The webhook reads the set live, so a new claim can be ahead of the cache.
      const auto live = api_.Get({kube::kStatefulSets, set->ns, set->name});
      if (!live) return live.error().NotFound() ? WorkQueue::Done() : live.error();
      if (kube::ParseStatefulSet(live->Root()).annotations != set->annotations) return 200ms;
      if (const Status written = Write(*set, changes); !written) return written.error();
    }
    for (const std::string& stem : StemKeysOfSet(*set)) {
      if (const Status noted = NoteSiblingsSize(*set, stem); !noted) return noted.error();
    }
    return defaults.warning ? kRepeatSetWarning : WorkQueue::Done();
  }

  // A claim that is refused does not hold up the others.
  Status Write(const kube::StatefulSet& set, const std::vector<Change>& changes) {
    Status outcome;
    std::vector<std::string> written;
    for (const auto& [claim, annotations] : changes) {
      const Status patched = Annotate(kube::kClaims, *claim, annotations);
      if (patched) {
        written.push_back(claim->name);
      } else if (!patched.error().NotFound() && (outcome || outcome.error().Conflict())) {
        outcome = patched;
      }
    }
    if (!written.empty())
      events_.Normal(kube::kStatefulSets, set, "ClaimsUpdated", "updated the volume settings of " + JoinSome(written));
    if (!outcome && !outcome.error().Conflict()) {
      events_.Warning(
          kube::kStatefulSets, set, "ClaimsNotUpdated",
          fmt::format(
              "its volume settings cannot be copied to a claim: {}{}", outcome.error().message,
              outcome.error().Forbidden() ? ". The extender needs the right to patch claims; upgrade the chart" : ""));
    }
    return outcome;
  }

  // Whether to give the set's Warning now. Each is given once, and again before its event expires.
  bool WarningIsDue(const std::string& key, const Problem& about) {
    const Lock lock(mutex_);
    if (!about) {
      warned_.erase(key);
      return false;
    }
    Warned& last = warned_[key];
    if (last.about == *about && MonoNow() < last.repeat_at) return false;
    last = {*about, MonoNow() + kRepeatSetWarning};
    return true;
  }

  const kube::Cache<kube::StatefulSet>::IndexId sets_by_stem_ = caches_.sets.AddIndex(StemKeysOfSet);
  const kube::Cache<kube::Claim>::IndexId claims_by_stem_ = caches_.claims.AddIndex(StemKeysOfClaim);
  Mutex mutex_;
  std::map<std::string, Warned> warned_ GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Controller> MakeClaimDefaultsController(const Controller::Context& context) {
  return std::make_unique<ClaimDefaultsController>(context);
}

}  // namespace ballast::extender
