#include <algorithm>
#include <map>

#include "common/api/names.h"
#include "common/groups/gather.h"
#include "extender/controllers/controller.h"

namespace ballast::extender {
namespace {

// It works by namespace, since a pod may be in several groups, or may have lost its last.
class GuardMarkController final : public Controller {
 public:
  explicit GuardMarkController(const Context& context) : Controller(context, {"mark guarded members", 2}) {
    view_.OnGroupChange([this](const std::string& key) { queue_.Add(kube::SplitKey(key).first, 200ms); });
  }

  void ReviewAll() override {
    for (const kube::ObjectPtr& ns : caches_.namespaces.All()) queue_.Add(ns->name);
  }

 private:
  bool Guarded(const kube::Pod& pod) const {
    return std::ranges::any_of(view_.GroupsSelecting(pod.ns, pod.labels), [&](const api::GroupPtr& group) {
      return view_.QuorumOf(*group).OnDelete() == api::Deletes::kRefuse &&
             groups::IsMember(view_.Profiles(), *group, pod);
    });
  }

  // By the status, which also lists the members that have no pod. True for those whose member is healthy.
  std::map<std::string, bool> GuardedClaims(const std::string& ns) const {
    std::map<std::string, bool> claims;
    for (const api::GroupPtr& group : view_.All<api::ReplicaGroup>(ns)) {
      if (view_.QuorumOf(*group).OnDelete() != api::Deletes::kRefuse) continue;
      for (const api::MemberStatus& member : group->status.members) {
        for (const std::string& claim : member.claims) claims[claim] |= member.healthy;
      }
    }
    return claims;
  }

  WorkQueue::Outcome Reconcile(const std::string& ns) override {
    Status outcome;
    // A write before the member has started would compete with its placement, and with the binding of its claims.
    const auto keep = [&](const kube::Resource& kind, const kube::Object& object, bool guarded, bool started) {
      const bool marked = object.annotations.Has(api::kGuardedAnnotation);
      if (object.deleting || marked == guarded || (guarded && !started)) return;
      const auto mark = guarded ? std::optional<std::string>("true") : std::nullopt;
      const Status patched = Annotate(kind, object, {{std::string(api::kGuardedAnnotation), mark}});
      if (!patched && !patched.error().NotFound()) outcome = patched;
    };
    for (const kube::PodPtr& pod : view_.All<kube::Pod>(ns)) keep(kube::kPods, *pod, Guarded(*pod), pod->ready);
    const std::map<std::string, bool> guarded = GuardedClaims(ns);
    for (const auto& claim : caches_.claims.All(ns)) {
      const auto found = guarded.find(claim->name);
      keep(kube::kClaims, *claim, found != guarded.end(), found != guarded.end() && found->second);
    }
    return outcome ? WorkQueue::Done() : outcome.error();
  }
};

}  // namespace

std::unique_ptr<Controller> MakeGuardMarkController(const Controller::Context& context) {
  return std::make_unique<GuardMarkController>(context);
}

}  // namespace ballast::extender
