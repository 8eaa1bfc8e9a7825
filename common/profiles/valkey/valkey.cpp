// Valkey and Redis: a primary with replicas, their sentinels, or Cluster mode.

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/profiles/built_in.h"
#include "common/profiles/readings.h"
#include "common/profiles/round.h"
#include "common/profiles/valkey/valkey_report.h"
#include "common/rules/primary/primary.h"

namespace ballast::profiles {
namespace {

// A sentinel reads each replica's priority every 10 s.
constexpr Duration kSentinelNotices = 12s;
constexpr Duration kSentinelDecides = 5s;

Report AskValkey(const Facts& facts, const Members& members) {
  // So that losing every sentinel at once does not look like never having had any.
  const bool expects_sentinels =
      (facts.report && facts.report->min_healthy) || std::ranges::any_of(facts.sets, [](const auto& set) {
        return set->Runs("valkey-sentinel") || set->Runs("redis-sentinel");
      });
  return AskInRound(facts, members, valkey::Logins(), [&](const Round& round) {
    const auto ask = [&](const kube::PodPtr& pod) {
      return valkey::AskPod(members, *facts.group, pod, round.credentials);
    };
    return valkey::Combine(round.AskEach(ask), expects_sentinels);
  });
}

// The rules for primaries know one in each reading. A cluster has one in each shard, so it shows them the one that
// needs them most, and then the next.
void ShowOneShard(const Facts& facts, rules::Reading& reading) {
  const api::ClassPtr& settings = facts.scheduling_class;
  const api::PrimaryPolicy* policy = settings && settings->primary ? &*settings->primary : nullptr;
  const auto awaits_rollout = [&](const rules::Member& leader) {
    const bool enabled = settings && settings->rollout.value_or(api::RolloutPolicy()).enabled;
    return enabled && leader.Outdated();
  };
  const auto urgency = [&](const rules::Member& leader) {
    const auto in_shard = [&](const auto& test) {
      return std::ranges::any_of(reading.members,
                                 [&](const auto& each) { return each.shard == leader.shard && test(each); });
    };
    const auto fit = [&](const rules::Member& member) {
      return policy != nullptr && member.node ? rules::FitOf(policy->affinity, *member.node) : rules::Fit();
    };
    const auto& intent = facts.group->switchover.intent;
    return std::tuple(leader.leads_shard, intent && in_shard([&](const auto& each) { return each.name == intent->to; }),
                      leader.node && leader.node->draining, awaits_rollout(leader), in_shard([&](const auto& each) {
                        return !each.node || each.node->draining ? false : fit(each) > fit(leader);
                      }),
                      !fit(leader).required,
                      in_shard([&](const auto& each) { return each.name == facts.group->switchover.primary; }));
  };
  const rules::Member& shown = *std::ranges::max_element(reading.members, {}, urgency);
  for (rules::Member& member : reading.members) {
    member.primary = &member == &shown && shown.leads_shard;
    member.electable = member.shard == shown.shard;
  }
}

void DescribeValkey(const Facts& facts, rules::Reading& reading) {
  DescribeByAnswers(facts, reading);
  if (reading.unknown || reading.members.empty()) return;
  const bool sharded = facts.report->member_list.has_value();
  if (sharded) ShowOneShard(facts, reading);
  // A primary and one replica are no vote. With more, a majority also keeps them apart.
  if (!facts.report->min_healthy && !sharded && reading.PlannedVoters() <= 2) reading.Require({1});
}

// One switchover. Both kinds pause the primary's clients until the replica has every write.
class Failover {
 public:
  Failover(const Facts& facts, const Members& members, const Round& round, const kube::PodPtr& target)
      : facts_(facts), members_(members), round_(round), target_(target) {}

  Status Request() const {
    const auto answers = round_.AskEach([&](const kube::PodPtr& pod) { return Ask(pod); });
    const auto own =
        std::ranges::find(answers, target_->uid, [](const valkey::PodAnswer& each) { return each.pod->uid; });
    if (own == answers.end() || !own->server) return Error::Declined(target_->name + " does not answer");
    if (own->server->primary) return {};
    if (own->server->cluster) return Call(valkey::kServer, {"CLUSTER", "FAILOVER"});
    if (!own->sentinel || !own->sentinel->coordinates)
      return Error::Declined("it has no sentinel that coordinates a failover");

    // A sentinel promotes the replica with the lowest priority above 0.
    std::int64_t priority = own->server->priority;
    for (const valkey::PodAnswer& other : answers) {
      if (&other != &*own && other.server && other.server->priority > 0)
        priority = std::min(priority, other.server->priority - 1);
    }
    if (priority == 0) return Error::Declined("another replica has the replica-priority 1, which Ballast leaves alone");
    Status outcome = SetPriority(priority);
    if (outcome) outcome = ThroughSentinel(*own, priority);
    std::ignore = SetPriority(own->server->priority);
    // The sentinel has had it save its settings, with our priority among them.
    if (outcome) std::ignore = Call(valkey::kServer, {"CONFIG", "REWRITE"});
    return outcome;
  }

 private:
  valkey::PodAnswer Ask(const kube::PodPtr& pod) const {
    return valkey::AskPod(members_, *facts_.group, pod, round_.credentials);
  }

  Result<RespValue> Call(Endpoint endpoint, const std::vector<std::string>& command) const {
    auto session = valkey::Session::Open(members_, *facts_.group, *target_, endpoint, round_.credentials);
    return session ? session->Call(command) : session.error();
  }

  Status SetPriority(std::int64_t priority) const {
    return Call(valkey::kServer, {"CONFIG", "SET", "replica-priority", std::to_string(priority)});
  }

  static bool Within(Duration patience, const std::function<bool()>& condition) {
    for (const MonoTime deadline = MonoNow() + patience; MonoNow() < deadline; SleepFor(200ms, {})) {
      if (condition()) return true;
    }
    return false;
  }

  Status ThroughSentinel(const valkey::PodAnswer& own, std::int64_t priority) const {
    const std::string& name = own.sentinel->primary_name;
    const auto is_first_choice = [&] {
      const auto replicas = Call(valkey::kSentinel, {"SENTINEL", "REPLICAS", name});
      const auto is_target = [&](const RespValue& each) { return each.Field("runid") == own.server->run_id; };
      return replicas && std::ranges::any_of(replicas->items, is_target) &&
             std::ranges::all_of(replicas->items, [&](const RespValue& each) {
               const auto seen = ParseInt(each.Field("slave-priority"));
               return is_target(each) ? seen == priority : seen == 0 || seen > priority;
             });
    };
    if (!Within(kSentinelNotices, is_first_choice))
      return Error::Declined("its sentinel has not noticed the new priority");
    const Status asked = Call(valkey::kSentinel, {"SENTINEL", "FAILOVER", name, "COORDINATED"});
    // The priority must stay until the sentinel has chosen.
    if (asked)
      Within(kSentinelDecides, [&] {
        const valkey::PodAnswer now = Ask(target_);
        return now.server && now.server->primary;
      });
    return asked;
  }

  const Facts& facts_;
  const Members& members_;
  const Round& round_;
  const kube::PodPtr& target_;
};

rules::SwitchoverReply FailOver(const Facts& facts, const Members& members, const rules::Member& /*from*/,
                                const rules::Member& to) {
  const auto round = Round::Of(facts, members, valkey::Logins());
  if (!round) return {rules::SwitchoverReply::Kind::kRefused, round.error().message};
  return SwitchoverReplyTo(Failover(facts, members, *round, to.pod).Request());
}

}  // namespace

Profile Valkey() {
  return {"valkey", {}, {.ask = AskValkey, .describe = DescribeValkey, .lists_members = true}, {.request = FailOver}};
}

}  // namespace ballast::profiles
