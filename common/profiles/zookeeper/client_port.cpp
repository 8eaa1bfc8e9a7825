#include "common/profiles/zookeeper/client_port.h"

#include "common/profiles/round.h"
#include "common/rules/quorum/needs.h"

namespace ballast::profiles {
namespace {

constexpr Endpoint kZooKeeperClients{.port = 2181, .fixed_port = true};

// The server closes the connection after its reply.
Result<std::string> SendSrvr(const Facts& facts, const Members& members, const kube::Pod& pod) {
  const auto wire = members.Connect(*facts.group, pod, kZooKeeperClients, 1500ms);
  if (const Status sent = wire ? (*wire)->Write("srvr") : wire; !sent) return sent.error();
  auto reply = (*wire)->Read();
  while (reply && reply->size() < 4096) {
    const auto more = (*wire)->Read();
    if (!more) break;
    *reply += *more;
  }
  return reply;
}

MemberReport ReadSrvr(const kube::Pod& pod, const Result<std::string>& reply) {
  MemberReport member;
  const auto says = [&](std::string_view words) { return reply && reply->find(words) != std::string::npos; };
  member.leads = says("\nMode: leader\n");
  member.votes = !says("\nMode: observer\n");
  if (member.leads || !member.votes || says("\nMode: follower\n")) {
    member.id = pod.name;
  } else if (says("is not currently serving requests") || says("\nMode: read-only\n")) {
    member.id = pod.name;
    member.Blame("is not in step with a leader");
  } else {
    member.Miss(reply ? "does not answer as part of an ensemble" : "cannot be asked: " + reply.error().message);
  }
  const char* role = member.leads ? "leads" : member.votes ? "follows" : "observes";
  member.answers = {"srvr on port 2181: it " + member.problem.value_or(role)};
  return member;
}

Report AskClientPorts(const Facts& facts, const Members& members) {
  return AskInRound(facts, members, {}, [&](const Round& round) {
    Report report = round.ReportOf([&](const kube::Pod& pod) { return ReadSrvr(pod, SendSrvr(facts, members, pod)); });
    report.needs = {rules::OneAtATime("Only ZooKeeper's admin server, on port 8080, lists the voters")};
    return report;
  });
}

}  // namespace

Profile AlsoOnClientPort(Profile by_admin_server) {
  by_admin_server.probe.ask = [ask = by_admin_server.probe.ask](const Facts& facts, const Members& members) {
    Report report = ask(facts, members);
    if (report.heard) return report;
    Report by_client_port = AskClientPorts(facts, members);
    return by_client_port.heard ? by_client_port : report;
  };
  return by_admin_server;
}

}  // namespace ballast::profiles
