#include <algorithm>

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

  WorkQueue::Outcome Reconcile(const std::string& ns) override {
    Status outcome;
    for (const kube::PodPtr& pod : view_.All<kube::Pod>(ns)) {
      const bool marked = pod->annotations.Has(api::kGuardedAnnotation);
      // The mark matters only on a Ready pod, and a write before then would compete with its placement.
      if (pod->deleting || (!marked && !pod->ready) || marked == Guarded(*pod)) continue;
      const auto mark = marked ? std::nullopt : std::optional<std::string>("true");
      const Status patched = Annotate(kube::kPods, *pod, {{std::string(api::kGuardedAnnotation), mark}});
      if (!patched && !patched.error().NotFound()) outcome = patched;
    }
    return outcome ? WorkQueue::Done() : outcome.error();
  }
};

}  // namespace

std::unique_ptr<Controller> MakeGuardMarkController(const Controller::Context& context) {
  return std::make_unique<GuardMarkController>(context);
}

}  // namespace ballast::extender
