#include <algorithm>

#include "common/gate/ledger.h"
#include "extender/admission/answer.h"
#include "extender/admission/guards.h"
#include "tests/unit/gate/objects.h"

// From an AdmissionReview to the stored holds and the reply, with no cluster.
namespace ballast::gate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// An API server in memory, which notes each round of calls.
class MemoryLedger : public Ledger {
 public:
  Result<std::vector<groups::Objects>> Read(std::span<const groups::Query> queries) override {
    std::vector<groups::Objects> answers;
    std::string& round = rounds.emplace_back();
    for (const groups::Query& query : queries) {
      round.append(round.empty() ? "" : " ").append(query.kind.plural);
      if (query.kind == kube::kPods && query.name.empty() && !query.may_lag) ++scans_of_pods;
      groups::Objects& objects = answers.emplace_back(truth.List(query.kind, query.ns));
      std::erase_if(objects, [&](const kube::ObjectPtr& object) {
        return query.name.empty() ? !query.selector.Matches(object->labels) : object->name != query.name;
      });
    }
    return answers;
  }
  Status AskMembers(std::span<profiles::Facts* const> /*groups*/) override { return Error{"no member answers"}; }
  // A write that has reads beside it joins their round.
  std::future<std::vector<Status>> Write(std::span<const Entry> entries) override {
    return std::async(std::launch::deferred, [this, entries, before = rounds.size()] {
      if (rounds.size() == before) rounds.emplace_back();
      rounds.at(before) = "write " + rounds.at(before);
      if (const auto interfere = std::exchange(before_write, nullptr)) interfere();
      std::vector<Status> outcomes;
      for (const Entry& entry : entries) {
        const api::GroupPtr stored = truth.Group("shop", entry.group->name);
        const bool current = stored && stored->resource_version == entry.group->resource_version;
        outcomes.push_back(current ? Status() : Error{"it has changed", stored ? 409 : 404});
        if (current) SetHolds(entry.group->name, entry.holds);
      }
      return outcomes;
    });
  }
  bool AwaitCachedAfter(const api::ReplicaGroup& /*group*/) override {
    if (following == nullptr) return false;
    for (const kube::ObjectPtr& group : truth.List(kube::kReplicaGroups, "shop"))
      following->Put(kube::kReplicaGroups, group);
    return true;
  }
  void SetHolds(const std::string& name, std::vector<api::Hold> holds) {
    api::ReplicaGroup group = *truth.Group("shop", name);
    group.holds = std::move(holds);
    group.resource_version += "+";
    truth.Put(kube::kReplicaGroups, std::make_shared<const api::ReplicaGroup>(std::move(group)));
  }

  Objects truth;
  std::vector<std::string> rounds;
  int scans_of_pods = 0;
  std::function<void()> before_write;
  Objects* following = nullptr;  // the cache, unless its watch of groups has stalled
};

class GateTest : public testing::Test {
 protected:
  GateTest() {
    truth.AddSet("db", 5, "app: db");
    truth.AddGroup("db", "className: plain");
  }

  // `cache` is the truth unless it is given.
  extender::Admission Evict(const std::string& pod, const std::string& options = "{}", const Objects* cache = nullptr) {
    const auto review = lab::Must(extender::ParseReview(
        fmt::format(R"({{"request":{{"uid":"1","namespace":"shop","name":"{}","object":{{"deleteOptions":{}}}}}}})",
                    pod, options)));
    const Disruption disruption = extender::EvictionIn(review);
    Verdict verdict;
    const Request request = ToJudge(disruption, verdict);
    Decide(std::array{&request}, cache != nullptr ? *cache : truth);
    return extender::Answer(disruption, kube::Pod{{"shop", pod}}, verdict);
  }
  void Decide(std::span<const Request* const> batch, Objects cache) {
    ledger.following = stalled ? nullptr : &cache;
    lab::Must(DecideAndHold(ledger, cache, batch));
    ledger.following = nullptr;
  }
  void Crowd() {
    for (int i = 0; i < 100; ++i) {
      truth.AddPod(fmt::format("web-{}", i), "app: web", "ReplicaSet", "web", 'a', true);
      truth.Add(
          kube::kReplicaGroups,
          fmt::format("metadata: {{namespace: shop, name: g{0}}}, spec: {{selector: {{matchLabels: {{app: g{0}}}}}}}",
                      i));
    }
  }
  std::vector<std::string> Held(const std::string& group = "db") const {
    std::vector<std::string> pods;
    for (const api::Hold& hold : truth.Group("shop", group)->holds) pods.push_back(hold.pod);
    return pods;
  }
  api::Hold HoldOf(const std::string& pod) const {
    return {pod, pod, api::Hold::Purpose::kEviction, "", truth.Now() + 1s};
  }

  MemoryLedger ledger;
  Objects& truth = ledger.truth;
  bool stalled = false;
};

TEST_F(GateTest, AnApprovalThatTheCacheExpectsWritesBesideItsReads) {
  EXPECT_EQ(Evict("db-0").refusal_code, 0);
  EXPECT_THAT(ledger.rounds, ElementsAre(testing::AllOf(HasSubstr("write"), HasSubstr("pods"), HasSubstr("nodes"),
                                                        testing::Not(HasSubstr("replicagroups")))));
  EXPECT_EQ(Evict("db-1").refusal_code, 0);
  EXPECT_THAT(Evict("db-2").message, HasSubstr("db-0 was just cleared for eviction"));
  EXPECT_THAT(Held(), ElementsAre("db-0", "db-1"));
}

TEST_F(GateTest, AnyOtherApprovalReadsTheGroupsThenTheMembersAndThenWrites) {
  Objects stale = truth;
  for (const char* pod : {"db-3", "db-4"}) stale.AddPod(pod, "app: db", "StatefulSet", "db", 'b', false);
  EXPECT_EQ(Evict("db-0", "{}", &stale).refusal_code, 0);
  EXPECT_THAT(ledger.rounds, ElementsAre(testing::AllOf(HasSubstr("replicagroups"), testing::Not(HasSubstr("pods"))),
                                         "pods nodes", "write "));
  EXPECT_THAT(Held(), ElementsAre("db-0"));
}

TEST_F(GateTest, AHoldThatWasWrittenAheadIsTakenBackAndNoOtherWithIt) {
  for (const bool watch_stalls : {false, true}) {
    stalled = watch_stalls;
    truth.AddPod("db-4", "app: db", "StatefulSet", "db", 'b', true);
    ledger.SetHolds("db", {HoldOf("db-1")});
    const Objects stale = truth;
    truth.AddPod("db-4", "app: db", "StatefulSet", "db", 'b', false);
    EXPECT_THAT(Evict("db-0", "{}", &stale).message, HasSubstr("db-4 is not Ready"));
    EXPECT_THAT(Held(), ElementsAre("db-1"));
  }
}

TEST_F(GateTest, AWriteAheadKeepsTheHoldOfAPodThatTheCacheLacks) {
  ledger.SetHolds("db", {HoldOf("db-1")});
  Objects stale = truth;
  stale.Erase(kube::kPods, "shop", "db-1");
  EXPECT_EQ(Evict("db-0", "{}", &stale).refusal_code, 0);
  EXPECT_THAT(Held(), ElementsAre("db-1", "db-0"));
}

TEST_F(GateTest, AGroupThatOnlyTheCacheStillHasIsNoObstacle) {
  Objects stale = truth;
  stale.AddGroup("removed");
  EXPECT_EQ(Evict("db-0", "{}", &stale).refusal_code, 0);
  EXPECT_THAT(Held(), ElementsAre("db-0"));
}

TEST_F(GateTest, InACrowdedNamespaceAnApprovalReadsOnlyItsOwnGroup) {
  Crowd();
  EXPECT_EQ(Evict("db-0").refusal_code, 0);
  EXPECT_THAT(ledger.rounds, ElementsAre(testing::Not(HasSubstr("replicagroups"))));
  EXPECT_EQ(ledger.scans_of_pods, 0);
}

TEST_F(GateTest, InACrowdedNamespaceAMemberThatTheCacheLacksOrHasWrongIsStillRead) {
  Crowd();
  Objects stale = truth;
  stale.Erase(kube::kPods, "shop", "db-1");
  stale.Erase(kube::kPods, "shop", "db-2");
  truth.AddPod("db-4", "app: db", "StatefulSet", "db", 'b', false);
  EXPECT_EQ(Evict("db-0", "{}", &stale).refusal_code, 0);
  EXPECT_THAT(Evict("db-1", "{}", &stale).message, HasSubstr("db-4 is not Ready"));
}

TEST_F(GateTest, ADryRunAnotherPodsUidAndAPodThatIsGoneLeaveNoHold) {
  EXPECT_EQ(Evict("db-0", R"({"dryRun":["All"]})").refusal_code, 0);
  EXPECT_EQ(Evict("db-0", R"({"preconditions":{"uid":"earlier"}})").refusal_code, 0);
  EXPECT_EQ(Evict("db-9").refusal_code, 0);
  EXPECT_THAT(Held(), ElementsAre());
}

TEST_F(GateTest, AWrongOrEmptyCacheCostsRoundsAndNeverChangesTheAnswer) {
  truth.SetClass("quorum: {enforcement: Warn}");
  const Objects stale = truth;
  const Objects empty;
  truth.SetClass("quorum: {maxUnavailable: 1}");
  truth.AddPod("db-4", "app: db", "StatefulSet", "db", 'b', false);
  for (const Objects* cache : {&stale, &empty}) {
    ledger.rounds.clear();
    EXPECT_THAT(Evict("db-0", "{}", cache).message, HasSubstr("db-4 is not Ready"));
    const auto last = [&](const char* kind) {
      return std::ranges::find_if(ledger.rounds.rbegin(), ledger.rounds.rend(),
                                  [&](const std::string& round) { return round.find(kind) != std::string::npos; });
    };
    EXPECT_LT(last("pods"), last("replicagroups")) << "the pods must be read after the groups";
  }
}

TEST_F(GateTest, AmongManyGroupsAWrittenOneThatTheCacheLacksIsStillFound) {
  Crowd();
  truth.AddGroup("frozen", "quorum: {maxUnavailable: 0}");
  for (const bool watch_stalls : {false, true}) {
    stalled = watch_stalls;
    Objects stale = truth;
    stale.Erase(kube::kReplicaGroups, "shop", "frozen");
    EXPECT_THAT(Evict("db-0", "{}", &stale).message, HasSubstr("shop/frozen"));
    EXPECT_THAT(Held(), ElementsAre());
  }
}

TEST_F(GateTest, OneGroupsRefusalLeavesNoHoldInAnother) {
  truth.AddGroup("strict", "quorum: {maxUnavailable: 0}");
  EXPECT_EQ(Evict("db-0").refusal_code, 429);
  EXPECT_THAT(Held(), ElementsAre());
}

TEST_F(GateTest, AHoldThatWasStoredInOneGroupIsTakenBackWhenTheOtherRefusesAfterAConflict) {
  truth.AddGroup("strict", "quorum: {maxUnavailable: 1}");
  ledger.before_write = [&] { ledger.SetHolds("strict", {HoldOf("db-1")}); };
  EXPECT_THAT(Evict("db-0").message, HasSubstr("shop/strict"));
  EXPECT_THAT(Held(), ElementsAre());
  EXPECT_THAT(Held("strict"), ElementsAre("db-1"));
}

TEST_F(GateTest, AnEarlierApprovalsHoldSurvivesARetryThatIsRefused) {
  truth.AddGroup("strict", "quorum: {maxUnavailable: 1}");
  ledger.SetHolds("db", {HoldOf("db-0")});
  ledger.before_write = [&] { ledger.SetHolds("strict", {HoldOf("db-1")}); };
  EXPECT_EQ(Evict("db-0").refusal_code, 429);
  EXPECT_THAT(Held(), ElementsAre("db-0"));
}

TEST_F(GateTest, ABatchSharesItsReadsAndItsWriteAndStopsAtWhatTheGroupCanSpare) {
  std::array<Disruption, 4> disruptions;
  std::array<Verdict, 4> verdicts;
  std::array<Request, 4> requests;
  std::vector<const Request*> batch;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    disruptions.at(i).pods = {{"shop", fmt::format("db-{}", i)}};
    batch.push_back(&(requests.at(i) = ToJudge(disruptions.at(i), verdicts.at(i))));
  }
  Decide(batch, truth);
  EXPECT_EQ(ledger.rounds.size(), 1);
  EXPECT_EQ(std::ranges::count(verdicts, nullptr, &Verdict::Standing), 2);
  EXPECT_THAT(Held(), ElementsAre("db-0", "db-1"));
}

TEST_F(GateTest, APreemptionOfSeveralMembersIsHeldWholeOrNotAtAll) {
  for (const int victims : {3, 2}) {
    Disruption preemption{Disruption::Kind::kPreemption};
    for (int i = 0; i < victims; ++i) preemption.pods.push_back({"shop", fmt::format("db-{}", i)});
    Verdict verdict;
    const Request request = ToJudge(preemption, verdict);
    Decide(std::array{&request}, truth);
    EXPECT_EQ(Held().size(), victims == 3 ? 0 : 2);
  }
}

TEST_F(GateTest, WarnModeAllowsWithAWarningAndStillHolds) {
  truth.SetClass("quorum: {enforcement: Warn, maxUnavailable: 0}");
  const extender::Admission admission = Evict("db-0");
  EXPECT_EQ(admission.refusal_code, 0);
  EXPECT_THAT(admission.warnings, ElementsAre(HasSubstr("Ballast would refuse this eviction")));
  EXPECT_THAT(Held(), ElementsAre("db-0"));
}

}  // namespace
}  // namespace ballast::gate
