// A MongoDB replica set, whoever runs it.

#include "common/profiles/mongodb/mongodb.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/base/clock.h"
#include "common/profiles/built_in.h"
#include "common/profiles/member_list.h"
#include "common/profiles/readings.h"
#include "common/profiles/round.h"

namespace ballast::profiles {
namespace {

constexpr Endpoint kMongod{27017};
// MongoDB's own flow control starts at this lag.
constexpr Duration kFarBehind = 10s;

std::span<const api::LoginKeys> MongoLogins() {
  static const std::vector<api::LoginKeys> kLogins{
      {.username = "root", .password_key = "mongodb-root-password"},
      {.username_key = "MONGODB_CLUSTER_ADMIN_USER", .password_key = "MONGODB_CLUSTER_ADMIN_PASSWORD"},
      {.username_key = "MONGODB_CLUSTER_MONITOR_USER", .password_key = "MONGODB_CLUSTER_MONITOR_PASSWORD"}};
  return kLogins;
}

struct Mongod {
  const Members& members;
  const api::ReplicaGroup& group;
  const kube::Pod& pod;
  const Credentials& credentials;

  Result<JsonDocument> Run(const MongoCommand& command) const {
    auto reply = members.RunMongo(group, pod, kMongod, command);
    if (reply && (*reply)["ok"].Number() == 1) return reply;
    return credentials.Quote(reply ? Error::Declined((*reply)["errmsg"].String("it gives no reason")) : reply.error());
  }
  Result<JsonDocument> RunLoggedIn(std::string json, Duration timeout = 2s) const {
    return Run({std::move(json), credentials.UserLogin(), timeout});
  }
};

struct Hello {
  kube::PodPtr pod;
  MemberReport member;
  std::string set_name;
  std::optional<WallTime> last_write;
  Duration delay{};
  bool arbiter = false;
  int arbiters = 0;   // in its replica set
  int with_data = 0;  // the others that vote
};

Hello SayHello(const Mongod& mongod, const kube::PodPtr& pod) {
  Hello hello{pod};
  MemberReport& member = hello.member;
  // Versions before 4.4.2 know the command only by this name.
  const auto reply = mongod.Run({R"({"isMaster": 1})"});
  if (!reply || !(*reply)["setName"]) {
    reply ? member.Blame("is in no replica set") : member.Miss("cannot be asked: " + reply.error().message);
    member.answers = {"hello: it " + *member.problem};
    return hello;
  }
  const JsonView json = reply->Root();
  hello.set_name = json["setName"].Text();
  hello.last_write = ParseTime(json["lastWrite"]["lastWriteDate"]["$date"].Text());
  hello.delay = api::ParseCount(json[json["slaveDelay"] ? "slaveDelay" : "secondaryDelaySecs"]).value_or(0) * 1s;
  hello.arbiter = json["arbiterOnly"].IsTrue();
  hello.arbiters = static_cast<int>(json["arbiters"].Items().size());
  hello.with_data = static_cast<int>(json["hosts"].Items().size() + json["passives"].Items().size());
  member.id = json["me"].String(pod->name);
  member.leads = json["ismaster"].IsTrue();
  member.electable = !hello.arbiter && !json["passive"].IsTrue() && !json["hidden"].IsTrue();
  member.term = json["lastWrite"]["opTime"]["t"].Int();
  const char* state = member.leads ? "the primary" : hello.arbiter ? "an arbiter" : "a secondary";
  if (!member.leads && !hello.arbiter && !json["secondary"].IsTrue()) {
    member.problem = "is starting, recovering or rolling back";
    state = "a member that is not ready";
  } else if (!json["primary"]) {
    member.problem = "knows no primary";
  }
  member.answers = {fmt::format("hello: {} is {} of replica set {}; its primary is {}",
                                mongod.credentials.Quote(*member.id), state, mongod.credentials.Quote(hello.set_name),
                                mongod.credentials.Quote(json["primary"].Text("unknown")))};
  return hello;
}

void JudgeLag(const Hello& primary, Hello& other) {
  if (other.member.problem || other.arbiter) return;
  if (!primary.last_write || !other.last_write) {
    other.member.Miss("does not say how far it has got");
    return;
  }
  const auto lag = std::max(0ms, std::chrono::floor<Duration>(*primary.last_write - *other.last_write));
  other.member.lag = rules::Lag{.time = lag};
  if (lag > kFarBehind + other.delay)
    other.member.problem = fmt::format("is more than {} behind the primary", FormatDuration(kFarBehind + other.delay));
}

void ApplyConfig(JsonView config, std::vector<Hello>& hellos, Report& report) {
  const std::vector<JsonView> entries = config["members"].Items();
  const auto priority = [](JsonView entry) { return entry["priority"].Number().value_or(1); };
  if (entries.empty()) return;
  const double highest = priority(std::ranges::max(entries, {}, priority));
  report.member_list.emplace();
  for (const JsonView entry : entries) {
    const std::string host = entry["host"].String();
    report.member_list->push_back({host, "", HostsIn(host), entry["votes"].Number().value_or(1) > 0});
    for (Hello& hello : hellos) {
      if (hello.member.id != host) continue;
      hello.member.votes = report.member_list->back().votes;
      if (priority(entry) < highest)
        hello.member.unfit = "has a lower priority than another member, so MongoDB would move the primary back";
    }
  }
  report.cluster_id = ClusterIdOf(*report.member_list);
}

// An arbiter helps to elect a primary, and cannot acknowledge a write.
void NeedWrites(const Mongod& mongod, const Hello& asked, const std::vector<Hello>& hellos, Report& report) {
  if (asked.arbiters == 0) return;
  const auto concern = mongod.RunLoggedIn(R"({"getDefaultRWConcern": 1})");
  const JsonView w = concern ? (*concern)["defaultWriteConcern"]["w"] : JsonView();
  // Before 4.4 there was no such default.
  const bool known = concern || concern.error().message.starts_with("no such");
  if (known && w.Text() != "majority" && w.Int() < 2) return;
  std::vector<std::string> names;
  for (const Hello& hello : hellos) {
    if (!hello.arbiter && hello.member.votes) names.push_back(hello.pod->name);
  }
  const int voters = report.member_list
                         ? static_cast<int>(std::ranges::count(*report.member_list, true, &ListedMember::votes))
                         : asked.with_data + asked.arbiters;
  if (auto need = WriteMajority(voters, voters - asked.arbiters, std::move(names),
                                known ? "its default write concern is a majority"
                                      : "its default write concern may be a majority, and only a login can read it"))
    report.needs.push_back(*std::move(need));
}

// Each secondary's own heartbeats show which of the others it has lost. Like the configuration, they take a login.
void HeedHeartbeats(const Round& round, const Facts& facts, const Members& members, Report& report) {
  const auto lost = round.AskEach([&](const kube::PodPtr& pod) {
    std::set<std::string> hosts;
    if (const MemberReport* own = report.Of(pod->uid); own->problem || own->leads || !own->votes) return hosts;
    const auto status =
        Mongod{members, *facts.group, *pod, round.credentials}.RunLoggedIn(R"({"replSetGetStatus": 1})");
    for (const JsonView peer : (status ? (*status)["members"] : JsonView()).Items()) {
      if (peer["health"].Number() == 0) hosts.insert(peer["name"].String());
    }
    return hosts;
  });
  for (std::size_t i = 0; i < lost.size(); ++i) {
    for (const kube::PodPtr& other : round.pods) {
      if (const MemberReport* peer = report.Of(other->uid); peer->id && peer->votes && lost[i].contains(*peer->id))
        HeedCut(*round.pods[i], *other, report);
    }
  }
}

Report AskRound(const Round& round, const Facts& facts, const Members& members) {
  const auto mongod = [&](const kube::Pod& pod) { return Mongod{members, *facts.group, pod, round.credentials}; };
  std::vector<Hello> hellos = round.AskEach([&](const kube::PodPtr& pod) { return SayHello(mongod(*pod), pod); });
  Report report;
  std::set<std::string> sets;
  Hello* primary = nullptr;
  for (Hello& hello : hellos) {
    if (hello.member.id) sets.insert(hello.set_name);
    if (hello.member.leads && (primary == nullptr || hello.member.term > primary->member.term)) primary = &hello;
  }
  // Pods that are each a replica set of their own have not answered as one.
  report.heard =
      sets.size() == 1 ||
      std::ssize(sets) < std::ranges::count_if(hellos, [](const Hello& each) { return each.member.id.has_value(); });
  if (sets.size() > 1) {
    report.unknown = fmt::format("its pods belong to {} different replica sets. Narrow the selector", sets.size());
  } else if (primary != nullptr) {
    const auto config = mongod(*primary->pod).RunLoggedIn(R"({"replSetGetConfig": 1})");
    primary->member.answers.push_back("replSetGetConfig: " +
                                      (config ? "it lists the members" : config.error().message));
    for (Hello& hello : hellos) {
      if (&hello == primary) continue;
      JudgeLag(*primary, hello);
      // An idle primary writes every 10 to 20 s, and may have done so just as it was asked.
      if (!hello.member.problem || !hello.member.lag) continue;
      hello = SayHello(mongod(*hello.pod), hello.pod);
      JudgeLag(*primary, hello);
    }
    if (config) {
      ApplyConfig((*config)["config"], hellos, report);
    } else {
      report.no_switchover = fmt::format("it would not show its configuration ({}). {}", config.error().message,
                                         CredentialsAdvice(MongoLogins()));
    }
    NeedWrites(mongod(*primary->pod), *primary, hellos, report);
  }
  if (!report.member_list)
    report.needs.push_back(rules::OneAtATime("Only the primary tells who votes, and only to a login"));
  for (Hello& hello : hellos) report.members[hello.pod->uid] = std::move(hello.member);
  if (report.member_list) HeedHeartbeats(round, facts, members, report);
  return report;
}

// A primary that steps down first stops writing and lets a secondary catch up, so even a write that only it had
// acknowledged is kept. It cannot name its successor, so the other candidates are held back meanwhile.
rules::SwitchoverReply HandOver(const Facts& facts, const Members& members, const rules::Member& from,
                                const rules::Member& to) {
  const auto credentials = Credentials::Of(*facts.group, members, MongoLogins());
  if (!credentials) return {rules::SwitchoverReply::Kind::kRefused, credentials.error().message};
  const auto run = [&](const kube::Pod& pod, std::string json, Duration timeout = 2s) -> Status {
    return Mongod{members, *facts.group, pod, *credentials}.RunLoggedIn(std::move(json), timeout);
  };
  std::vector<kube::PodPtr> rivals;
  for (const kube::PodPtr& pod : facts.pods) {
    const MemberReport* answer = facts.report ? facts.report->Of(pod->uid) : nullptr;
    if (answer != nullptr && answer->electable && pod->uid != from.pod->uid && pod->uid != to.pod->uid)
      rivals.push_back(pod);
  }
  // Both pauses end by themselves, should Ballast die here.
  Status outcome;
  for (const kube::PodPtr& rival : rivals) {
    if (outcome) outcome = run(*rival, R"({"replSetFreeze": 15})");
  }
  if (outcome) outcome = run(*from.pod, R"({"replSetStepDown": 15, "secondaryCatchUpPeriodSecs": 5})", 7s);
  // The old primary picks a successor, and may pick one that is frozen. No election would then start for 10 s.
  const auto leads = [&] { return SayHello({members, *facts.group, *to.pod, *credentials}, to.pod).member.leads; };
  for (const MonoTime deadline = MonoNow() + 3s; outcome && MonoNow() < deadline && !leads(); SleepFor(100ms, {})) {
    if (run(*to.pod, R"({"replSetStepUp": 1})")) break;
  }
  for (const kube::PodPtr& rival : rivals) std::ignore = run(*rival, R"({"replSetFreeze": 0})");
  return SwitchoverReplyTo(outcome);
}

}  // namespace

Report AskReplicaSet(const Facts& facts, const Members& members) {
  return AskInRound(facts, members, MongoLogins(), [&](const Round& round) { return AskRound(round, facts, members); });
}

Profile MongoDb() {
  return {"mongodb",
          {},
          {.ask = AskReplicaSet, .describe = DescribeByMemberList, .lists_members = true},
          {.request = HandOver}};
}

}  // namespace ballast::profiles
