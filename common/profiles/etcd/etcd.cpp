// etcd 3.4 and later, through its HTTP gateway.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/api/names.h"
#include "common/base/parallel.h"
#include "common/etcd/client.h"
#include "common/profiles/built_in.h"
#include "common/profiles/credentials.h"
#include "common/profiles/readings.h"
#include "common/profiles/round.h"

namespace ballast::profiles {
namespace {

constexpr Endpoint kClientPort{2379};
// A member takes up to four calls, and the API server waits 10 s for the eviction webhook.
constexpr Duration kCallTimeout = 2s;
constexpr Duration kTransferTimeout = 5s;
// Each is asked on a thread of its own. etcd is meant for seven members at most.
constexpr std::size_t kMostPods = 32;

std::span<const api::LoginKeys> EtcdLogins() {
  static const std::vector<api::LoginKeys> kLogins{{.username = "root", .password_key = "etcd-root-password"}};
  return kLogins;
}

// What one pod's etcd said.
struct Answer {
  kube::PodPtr pod;
  MemberReport member;
  std::optional<std::uint64_t> cluster;
  std::optional<etcd::Membership> membership;  // only from a healthy voter, whose list is current
  std::optional<std::set<std::string>> peers;  // the ids of those that it is connected to, if it says
};

etcd::Send To(const Members& members, const api::ReplicaGroup& group, const kube::Pod& pod, Duration timeout,
              const Login& login, std::string& token) {
  const auto send = [&members, &group, &pod, timeout](http::Call call) {
    call.timeout = timeout;
    return members.Send(group, pod, kClientPort, std::move(call));
  };
  return etcd::WithLogin(send, login.username, login.password, token);
}

// Only the metrics tell: etcd_network_active_peers{Local="a1",Remote="b2"} 1
std::optional<std::set<std::string>> ConnectedPeers(const etcd::Send& send) {
  constexpr std::string_view kRemote = "Remote=\"";
  const auto metrics = send({.target = "/metrics", .reply_limit = MiB(4)});
  std::optional<std::set<std::string>> peers;
  std::string_view rest = metrics ? std::string_view(metrics->body) : "";
  for (std::size_t at = 0; (at = rest.find("\netcd_network_active_peers{")) != std::string_view::npos;) {
    rest.remove_prefix(at + 1);
    const std::string_view line = rest.substr(0, rest.find('\n'));
    const std::size_t remote = line.find(kRemote);
    if (remote == std::string_view::npos) continue;
    if (!peers) peers.emplace();
    const std::string_view id = line.substr(remote + kRemote.size());
    if (!line.ends_with(" 0")) peers->emplace(id.substr(0, id.find('"')));
  }
  return peers;
}

void AskInto(Answer& answer, const etcd::Send& send, const Credentials& credentials) {
  MemberReport& member = answer.member;
  const auto why = [&](const char* what, const Error& error) {
    return fmt::format("{}: {}", what, credentials.Quote(error).message);
  };
  const auto status = etcd::ReadStatus(send);
  if (!status) return member.Miss(why("cannot be asked", status.error()));
  answer.cluster = status->cluster_id;
  member.id = etcd::FormatId(status->id);
  member.votes = !status->learner;
  member.leads = status->leader == status->id;
  member.term = static_cast<std::int64_t>(status->term);
  if (status->learner) return member.Blame("is a learner");
  if (status->leader == 0) return member.Blame("has no leader");
  if (const Status health = etcd::CheckHealth(send); !health)
    return member.Blame(why("is not healthy", health.error()));
  const auto membership = etcd::ReadMembers(send);
  if (!membership) return member.Miss(why("does not list the members", membership.error()));
  answer.membership = *membership;
  if (membership->Voters() > 2) answer.peers = ConnectedPeers(send);
}

Report Combine(const std::vector<Answer>& answers) {
  Report report;
  std::map<std::uint64_t, int> clusters;
  const etcd::Membership* longest = nullptr;
  for (const Answer& answer : answers) {
    report.members[answer.pod->uid] = answer.member;
    // Pods that are each a cluster of their own have not answered as one.
    if (answer.cluster && ++clusters[*answer.cluster] > 1) report.heard = true;
    // Members answer at slightly different moments. Across a change, the longer list asks for the larger quorum.
    if (answer.membership && (longest == nullptr || answer.membership->Voters() > longest->Voters()))
      longest = &*answer.membership;
  }
  for (const Answer& one : answers) {
    for (const Answer& other : answers) {
      if (one.peers && other.member.id && one.cluster == other.cluster && !one.peers->contains(*other.member.id))
        HeedCut(*one.pod, *other.pod, report);
    }
  }
  if (longest != nullptr) {
    report.member_list.emplace();
    for (const etcd::Member& member : longest->members)
      report.member_list->push_back({etcd::FormatId(member.id), member.name, member.peer_hosts, !member.learner});
  }
  if (clusters.size() == 1) {
    report.heard = true;
    report.cluster_id = etcd::FormatId(clusters.begin()->first);
  } else if (clusters.size() > 1) {
    report.unknown =
        fmt::format("its pods belong to {} different etcd clusters. Narrow the selector, or rejoin the odd member",
                    clusters.size());
  } else if (!answers.empty()) {
    report.unknown = fmt::format(
        "its etcd {}. If it needs a certificate or a login, name a Secret in spec.probe.secretName or in the "
        "StatefulSet's annotation {}. An etcd 3.4 with a configuration file needs enable-grpc-gateway: true there",
        answers.front().member.problem.value_or(""), api::kProbeSecretAnnotation);
  }
  return report;
}

Report AskEtcd(const Facts& facts, const Members& members) {
  if (facts.pods.size() > kMostPods)
    return {.unknown = fmt::format("its selector matches more than {} pods, which is no etcd cluster", kMostPods)};
  const auto credentials = Credentials::Of(*facts.group, members, EtcdLogins());
  if (!credentials) return {.unknown = credentials.error().message};
  std::vector<Answer> answers;
  for (const kube::PodPtr& pod : facts.pods) {
    if (!Askable(*pod)) continue;
    const MemberReport* last = facts.report ? facts.report->Of(pod->uid) : nullptr;
    answers.push_back({pod, {.session = last != nullptr ? last->session : ""}});
  }
  InParallel(answers.size(), kMostPods, [&](std::size_t i) {
    Answer& answer = answers[i];
    AskInto(answer,
            To(members, *facts.group, *answer.pod, kCallTimeout, credentials->UserLogin(), answer.member.session),
            *credentials);
  });
  return Combine(answers);
}

rules::SwitchoverReply TransferLeadership(const Facts& facts, const Members& members, const rules::Member& from,
                                          const rules::Member& to) {
  const MemberReport* leader = facts.report ? facts.report->Of(from.pod->uid) : nullptr;
  const MemberReport* successor = facts.report ? facts.report->Of(to.pod->uid) : nullptr;
  if (leader == nullptr || successor == nullptr || !successor->id)
    return {rules::SwitchoverReply::Kind::kRefused, "its members did not answer"};
  const auto credentials = Credentials::Of(*facts.group, members, EtcdLogins());
  if (!credentials) return SwitchoverReplyTo(Error::Declined(credentials.error().message));
  std::string token = leader->session;
  const Status moved =
      etcd::TransferLeadership(To(members, *facts.group, *from.pod, kTransferTimeout, credentials->UserLogin(), token),
                               std::stoull(*successor->id, nullptr, 16));
  return SwitchoverReplyTo(moved ? moved : credentials->Quote(moved.error()));
}

}  // namespace

Profile Etcd() {
  return {"etcd",
          {},
          {.ask = AskEtcd, .describe = DescribeByMemberList, .lists_members = true},
          {.request = TransferLeadership}};
}

}  // namespace ballast::profiles
