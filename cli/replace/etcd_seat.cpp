#include "cli/replace/etcd_seat.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/json.h"
#include "common/http/address.h"
#include "common/profiles/member_list.h"

namespace ballast::cli {
namespace {

// Asks the leader, whose list is the newest, unless that is the member itself.
Result<JsonDocument> AskEtcd(const kube::Client& api, const GroupView& view, const std::string& member,
                             const std::string& verb, const Json& body) {
  constexpr int kClientPort = 2379;
  const rules::Member* asked = nullptr;
  for (const rules::Member& each : view.group.members) {
    if (each.name != member && each.votes && each.Healthy() && (asked == nullptr || each.primary)) asked = &each;
  }
  if (asked == nullptr) return Error{"no other member is healthy"};
  const api::ProbeSettings& probe = view.facts.group->spec.probe;
  const auto reply = api.Send(
      {.method = "POST",
       .target = fmt::format("{}/{}:{}:{}/proxy/v3/cluster/member/{}", kube::PathOf({kube::kPods, view.group.ns}),
                             probe.https.value_or(false) ? "https" : "http", asked->pod->name,
                             probe.port > 0 ? probe.port : kClientPort, verb),
       .body = Dump(body)});
  // Whatever etcd refuses now, it may take once its members have been connected for a while.
  if (!reply) return Error{fmt::format("member {} failed on {}: {}", verb, asked->name, reply.error().message)};
  return JsonDocument::Parse(*reply);
}

// A start script that chooses between the two states names both.
bool StartsAsNewCluster(JsonView pod_spec) {
  return std::ranges::any_of(pod_spec["containers"].Items(), [](JsonView container) {
    const std::string text = container.Dump();
    return text.find("existing") == std::string::npos &&
           (text.find("initial-cluster-state=new") != std::string::npos ||
            text.find("initial-cluster-state new") != std::string::npos ||
            container["env"].Find("name", "ETCD_INITIAL_CLUSTER_STATE")["value"].Text() == "new");
  });
}

}  // namespace

Problem FindEtcdSeat(const kube::Client& api, const GroupView& view, const rules::Member& member,
                     api::Replacement& replacement) {
  const auto set = api.Get({kube::kStatefulSets, view.group.ns, member.stateful_set->name});
  if (!set) return set.error().message;
  if (StartsAsNewCluster((*set)["spec"]["template"]["spec"]))
    return "its pod template has the initial-cluster-state new, so an empty member would not join. Set that to "
           "existing";

  const auto list = AskEtcd(api, view, member.name, "list", Json::object());
  std::vector<JsonView> own;
  for (const JsonView entry : list ? (*list)["members"].Items() : std::vector<JsonView>()) {
    profiles::ListedMember listed{entry["ID"].String(), entry["name"].String()};
    for (const std::string_view text : entry["peerURLs"].Texts()) {
      if (const auto url = http::ParseUrl(text)) listed.hosts.push_back(url->address.host);
    }
    if (profiles::IsAbout(listed, *member.pod)) own.push_back(entry);
  }
  if (own.size() == 1) {
    replacement.etcd_id = own.front()["ID"].String();
    replacement.peer_urls = own.front()["peerURLs"].Strings();
    return std::nullopt;
  }
  // A person has removed it, and will add it again.
  if (!member.votes && member.Down()) return std::nullopt;
  return fmt::format(
      "etcd must forget it before it returns empty, and {}. Run etcdctl member remove for it, then this command, and "
      "etcdctl member add once its new pod is there",
      list ? "its list does not show which member it is"
           : fmt::format("cannot be asked through the API server ({})", list.error().message));
}

Status RenewEtcdSeat(const kube::Client& api, const GroupView& view, const api::Replacement& replacement) {
  const auto list = AskEtcd(api, view, replacement.member, "list", Json::object());
  if (!list) return list;
  const std::vector<JsonView> members = (*list)["members"].Items();
  if ((*list)["members"].Find("ID", replacement.etcd_id)) {
    if (Status removed = AskEtcd(api, view, replacement.member, "remove", {{"ID", replacement.etcd_id}}); !removed)
      return removed;
  } else if (std::ranges::any_of(members,
                                 [&](JsonView each) { return each["peerURLs"].Strings() == replacement.peer_urls; })) {
    return {};
  }
  return AskEtcd(api, view, replacement.member, "add", {{"peerURLs", replacement.peer_urls}});
}

}  // namespace ballast::cli
