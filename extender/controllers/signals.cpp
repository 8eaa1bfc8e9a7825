#include "common/gate/signals.h"

#include "common/api/names.h"
#include "common/groups/assess.h"
#include "common/groups/gather.h"
#include "extender/controllers/controller.h"

namespace ballast::extender {
namespace {

// It works by namespace, since a pod may be in several groups, or may have lost its last.
class SignalController final : public Controller {
 public:
  explicit SignalController(const Context& context) : Controller(context, {"signal autoscalers", 2}) {
    const auto review = [this](const std::string& key) { Review(kube::SplitKey(key).first, caches_.groups.Get(key)); };
    view_.OnGroupChange(review);
    view_.OnReport(review);
  }

  void ReviewAll() override {
    for (const api::GroupPtr& group : caches_.groups.All()) Review(group->ns, group);
    for (const kube::PodPtr& pod : caches_.pods.By(signalling_pods_, "")) queue_.Add(pod->ns);
  }

 private:
  void Review(const std::string& ns, const api::GroupPtr& group) {
    constexpr Duration kGather = 200ms;
    if ((group && view_.QuorumOf(*group).signal_autoscalers == true) || !caches_.pods.By(signalling_pods_, ns).empty())
      queue_.Add(ns, kGather);
  }

  WorkQueue::Outcome Reconcile(const std::string& ns) override {
    std::map<std::string, std::pair<kube::PodPtr, bool>> keeps_off;  // by pod
    for (const kube::PodPtr& pod : caches_.pods.By(signalling_pods_, ns)) keeps_off[pod->name] = {pod, false};
    const auto topology = view_.Nodes();
    const bool suspended = view_.Suspension(ns).has_value();
    bool asked_for = false;
    for (const api::GroupPtr& stored : view_.All<api::ReplicaGroup>(ns)) {
      if (view_.QuorumOf(*stored).signal_autoscalers != true) continue;
      asked_for = true;
      if (suspended) continue;
      const rules::Group group = groups::Assess(groups::FactsOf(view_, stored));
      for (const rules::Member& member : group.members) {
        if (!member.pod) continue;
        auto& [pod, keep_off] = keeps_off[member.pod->name];
        pod = member.pod;
        keep_off = keep_off || gate::KeepsAutoscalersOff(*topology, group, member, view_.VolumesIn(ns), view_.Now());
      }
    }

    for (const auto& [name, entry] : keeps_off) {
      const auto changes = gate::SignalChanges(*entry.first, entry.second);
      if (changes.empty()) continue;
      if (const Status patched = Annotate(kube::kPods, *entry.first, changes); !patched && !patched.error().NotFound())
        return patched.error();
    }
    // Other nodes come and go, holds lapse, and a suspension ends, with no event for a group.
    return keeps_off.empty() && !asked_for ? WorkQueue::Done() : 2s;
  }

  // By namespace, and all under an empty one.
  const kube::Cache<kube::Pod>::IndexId signalling_pods_ = caches_.pods.AddIndex([](const kube::Pod& pod) {
    return pod.annotations.Has(api::kSignalsAnnotation) ? std::vector<std::string>{pod.ns, ""}
                                                        : std::vector<std::string>();
  });
};

}  // namespace

std::unique_ptr<Controller> MakeSignalController(const Controller::Context& context) {
  return std::make_unique<SignalController>(context);
}

}  // namespace ballast::extender
