#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/base/yaml.h"
#include "common/groups/assess.h"
#include "common/profiles/built_in.h"
#include "common/profiles/readings.h"
#include "common/rules/quorum/disruption.h"

// What the profiles make of states that the cluster tests do not reach. Members' replies come from a table.
namespace ballast::profiles {
namespace {

using testing::HasSubstr;

JsonDocument Yaml(const std::string& text) { return (*ParseYaml(text)).at(0); }

class ProfileTest : public testing::Test, public Members {
 public:
  Result<http::Response> Send(const api::ReplicaGroup& /*group*/, const kube::Pod& pod, Endpoint /*endpoint*/,
                              http::Call call) const override {
    auto reply = replies.find(pod.name + call.target);
    if (reply == replies.end()) reply = replies.find(call.target);
    if (reply == replies.end()) return Error{"connection refused"};
    return http::JsonResponse(Yaml(reply->second).Root().Dump());
  }

 protected:
  // Ready. `labels` is flow-style YAML, and `status` is Patroni's annotation.
  void AddPod(const std::string& name, const std::string& labels = {}, const std::string& status = {}) {
    auto pod = std::make_shared<kube::Pod>();
    pod->name = pod->uid = name;
    pod->node = "n";
    pod->ip = "127.0.0.1";
    pod->ready = true;
    pod->labels = kube::ParseLabels(Yaml("{" + labels + "}").Root());
    if (!status.empty()) pod->annotations = {{"status", Yaml("{" + status + "}").Root().Dump()}};
    facts.pods.push_back(pod);
  }

  // `object` holds the spec and status of the operator's object.
  rules::Group Assess(const Profile& profile, const std::string& object = {}) {
    auto group = std::make_shared<api::ReplicaGroup>();
    group->spec = {.profile = profile.name, .target_name = "db", .replicas = replicas};
    facts.group = group;
    facts.nodes["n"] = std::make_shared<const kube::Node>(kube::Node{{.name = "n"}, true});
    facts.profile = &profile;
    facts.operator_object =
        object.empty() ? nullptr
                       : profile.recognise.operators.at(0).parse(Yaml("{metadata: {name: db}, " + object + "}").Root());
    facts.report = AskMembers(facts, *this);
    return groups::Assess(facts);
  }

  rules::Group Examine(const Profile& profile, const std::string& object = {}) {
    rules::Group group = Assess(profile, object);
    MeasureLag(facts, *this, group);
    return group;
  }

  void AddPatroni(const std::string& last = "role: replica, timeline: 2") {
    replicas = 3;
    AddPod("db-0", "", "state: running, role: master, timeline: 2");
    AddPod("db-1", "", "state: running, role: replica, timeline: 2");
    AddPod("db-2", "", "state: running, " + last);
  }

  void AddMongoDb(int size, bool arbiter = false) {
    const std::string labels = "app.kubernetes.io/replset: rs0, app.kubernetes.io/component: ";
    for (int i = 0; i < size; ++i) AddPod(fmt::format("db-rs0-{}", i), labels + "mongod");
    if (arbiter) AddPod("db-rs0-arbiter-0", labels + "arbiter");
  }

  int MayGo(const Profile& profile, const std::string& object) {
    return rules::Margin(Assess(profile, object)).MayGo();
  }

  profiles::Facts facts;
  std::optional<int> replicas;
  std::map<std::string, std::string> replies;  // by path, or by pod and path
};

TEST_F(ProfileTest, PatronisSynchronousStandbysRaiseTheQuorumAndAreTheOnlyCandidates) {
  AddPatroni();
  EXPECT_EQ(Assess(Patroni()).min_healthy.count, 2) << "while it cannot be asked";
  replies["/cluster"] =
      "members: [{name: db-0, role: leader}, {name: db-1, role: sync_standby}, {name: db-2, role: replica}]";
  replies["/config"] = "{ttl: 30}";
  EXPECT_EQ(Assess(Patroni()).min_healthy.count, 1);
  replies["/config"] = "{synchronous_mode: quorum, synchronous_node_count: 2}";
  EXPECT_EQ(Assess(Patroni()).min_healthy.count, 2);
  replies["/config"] = "{synchronous_mode: true, synchronous_node_count: 2, synchronous_mode_strict: true}";
  const rules::Group group = Assess(Patroni());
  EXPECT_EQ(group.min_healthy.count, 3);
  EXPECT_EQ(group.members[1].unfit, std::nullopt);
  EXPECT_EQ(group.members[2].unfit, "is not a synchronous standby");
}

TEST_F(ProfileTest, PatroniInAnUnknownModeReleasesNoMoreThanStrictModeWould) {
  replicas = 2;
  AddPod("db-0", "", "state: running, role: master, timeline: 2");
  AddPod("db-1", "", "state: running, role: replica, timeline: 2");
  EXPECT_EQ(MayGo(Patroni(), ""), 0) << "while no member can be asked";
  replies["/cluster"] = "members: [{name: db-0, role: leader}, {name: db-1, role: sync_standby}]";
  EXPECT_EQ(MayGo(Patroni(), ""), 0) << "while /config fails";
  replies["db-1/config"] = "{synchronous_mode: true}";
  EXPECT_EQ(MayGo(Patroni(), ""), 1) << "once any member says that it is not strict";
}

TEST_F(ProfileTest, APatroniPrimaryStaysWhileItsOnlyStandbyCannotBeElected) {
  replicas = 2;
  AddPod("db-0", "", "state: running, role: master, timeline: 2");
  AddPod("db-1", "", "state: running, role: replica, timeline: 2, tags: {nofailover: true}");
  replies["/cluster"] = "members: [{name: db-0, role: leader}, {name: db-1, role: replica}]";
  replies["/config"] = "{ttl: 30}";
  rules::Group group = Assess(Patroni());
  EXPECT_EQ(rules::MayDisrupt(group, group.members[0]).value().reason, rules::Reason::kNoSuccessor);
  EXPECT_FALSE(rules::MayDisrupt(group, group.members[1]));
  group.quorum.allow_fragile_drain = true;
  EXPECT_FALSE(rules::MayDisrupt(group, group.members[0]));
}

class PatroniPairTest : public ProfileTest {
 protected:
  PatroniPairTest() {
    replicas = 2;
    AddPod("db-0", "", "state: running, role: master, timeline: 2");
    AddPod("db-1", "", "state: running, role: replica, timeline: 2");
    replies["/cluster"] = "members: [{name: db-0, role: leader}, {name: db-1, role: replica}]";
    replies["/config"] = "{ttl: 30}";
    replies["db-0/patroni"] =
        "{state: running, role: master, xlog: {location: 9000000}, replication: [{application_name: db-1, state: "
        "streaming}]}";
    SetStandby("xlog: {received_location: 9000000, replayed_location: 1}");
  }
  void SetStandby(const std::string& fields) {
    replies["db-1/patroni"] = "{state: running, role: replica, " + fields + "}";
  }
  std::string Answer(std::size_t member) {
    const rules::Group group = Assess(Patroni());
    const rules::Objection objection = rules::MayDisrupt(group, group.members.at(member));
    return objection ? std::string(Name(objection->reason)) : "allowed";
  }
};

TEST_F(PatroniPairTest, ThePrimaryStaysUnlessItsStandbyWouldBePromoted) {
  EXPECT_EQ(Answer(0), "allowed");
  SetStandby("xlog: {received_location: 9000000}, replication_state: in archive recovery");
  EXPECT_EQ(Answer(0), "NoSuccessor");
  SetStandby("xlog: {received_location: 7000000, replayed_location: 7000000}");
  EXPECT_EQ(Answer(0), "NoSuccessor");
  EXPECT_EQ(Answer(1), "allowed");
  replies["/config"] = "{maximum_lag_on_failover: 2000000}";
  EXPECT_EQ(Answer(0), "allowed");
  replies["/cluster"] = "{pause: true, " + replies["/cluster"] + "}";
  EXPECT_EQ(Answer(0), "NoSuccessor");
}

TEST_F(PatroniPairTest, AStandbyThatIsSilentOrCutOffDoesNotCount) {
  replies.erase("db-1/patroni");
  EXPECT_EQ(Answer(0), "QuorumWouldBeLost");
  replies.erase("db-0/patroni");
  EXPECT_NE(Answer(0), "allowed") << "nor once both are silent";
  SetStandby("xlog: {received_location: 9000000}");
  replies["db-0/patroni"] = "{state: running, role: master, xlog: {location: 9000000}}";
  EXPECT_EQ(Answer(0), "QuorumWouldBeLost");
}

TEST_F(PatroniPairTest, ItsWordsForTrueAreReadInAnyCase) {
  for (const char* word : {"'True'", "'ON'", "1", "'1'", "true"}) {
    replies["/config"] = fmt::format("{{synchronous_mode: {0}, synchronous_mode_strict: {0}}}", word);
    EXPECT_EQ(Answer(1), "Fragile") << word;
  }
}

TEST_F(ProfileTest, CnpgKeepsTheStandbysThatAQuorumFailoverTakes) {
  for (const char* pod : {"db-1", "db-2", "db-3", "db-4"}) AddPod(pod);
  EXPECT_EQ(MayGo(Cnpg(), "spec: {instances: 4, postgresql: {synchronous: {number: 1}}}"), 2);
  EXPECT_EQ(MayGo(Cnpg(), "spec: {instances: 4, postgresql: {synchronous: {number: 1, failoverQuorum: true}}}"), 1);
}

TEST_F(ProfileTest, ACnpgStandbyThatIsReadyAndGetsNoLogDoesNotCount) {
  for (const char* pod : {"db-1", "db-2"}) AddPod(pod);
  const std::string object = "spec: {instances: 2}, status: {currentPrimary: db-1, targetPrimary: db-1}";
  replies["db-1/pg/status"] = "{currentLsn: 1/0, replicationInfo: [{applicationName: db-2, state: streaming}]}";
  EXPECT_TRUE(Assess(Cnpg(), object).members[1].Healthy());
  replies["db-1/pg/status"] = "{currentLsn: 1/0}";
  const rules::Group group = Assess(Cnpg(), object);
  EXPECT_EQ(rules::MayDisrupt(group, group.members[0]).value().reason, rules::Reason::kQuorumWouldBeLost);
}

TEST_F(ProfileTest, CnpgMayStopItsLastInstanceForAMajorUpgrade) {
  AddPod("db-1");
  const auto refused = [&](const std::string& phase) {
    const rules::Group group = Assess(Cnpg(), "spec: {instances: 3}, status: {phase: " + phase + "}");
    return rules::MayDisrupt(group, group.members[0], rules::Departure::kDelete).has_value();
  };
  EXPECT_TRUE(refused("Upgrading cluster"));
  EXPECT_FALSE(refused("Upgrading Postgres major version"));
}

TEST_F(ProfileTest, AProfileThatThrowsMakesOnlyItsOwnGroupUnknown) {
  AddPod("db-0");
  const auto fail = [](const auto&...) -> Report { throw std::out_of_range("odd input"); };
  for (const Profile& broken :
       {Profile{"one", {}, {.describe = fail}}, Profile{"two", {}, {.ask = fail, .describe = DescribeByMemberList}}}) {
    const rules::Group group = Assess(broken);
    EXPECT_THAT(rules::MayDisrupt(group, group.members[0]).value().message, HasSubstr("odd input"));
  }
}

TEST_F(ProfileTest, TheStaleAnnotationOfAFormerPatroniPrimaryDoesNotCount) {
  AddPatroni("role: primary, timeline: 3");
  const rules::Group group = Assess(Patroni());
  EXPECT_EQ(group.Primary()->name, "db-2");
  EXPECT_FALSE(group.members[0].Healthy());
}

// Patroni 3.0 calls a standby that diverged in a failover "running", and its pod is Ready.
TEST_F(ProfileTest, APatroniStandbyLeftOnAnOlderTimelineDoesNotCount) {
  AddPatroni("role: replica, timeline: 1, version: 3.0.2");
  const rules::Group group = Assess(Patroni());
  EXPECT_TRUE(group.members[1].Healthy());
  EXPECT_FALSE(group.members[2].Healthy());
  EXPECT_EQ(group.members[2].State(), "is not on the primary's timeline");
}

TEST_F(ProfileTest, APatroni4StandbyThatGetsNoLogIsUnhealthyAndNofailoverIsObeyed) {
  AddPatroni("role: replica, timeline: 2, version: 4.0.5, tags: {nofailover: true}");
  const rules::Member member = Assess(Patroni()).members[2];
  EXPECT_EQ(member.State(), "is not replicating");
  EXPECT_FALSE(member.electable);
}

TEST_F(ProfileTest, PatronisLagIsWhatIsLeftToReplayAndUnknownWithoutAnAnswer) {
  AddPatroni();
  replies["db-0/patroni"] = "{xlog: {location: 900}, replication: [{application_name: db-1, state: streaming}]}";
  replies["db-1/patroni"] =
      "xlog: {received_location: 900, replayed_location: 800, replayed_timestamp: '2020-01-01 10:00:00.123456+00:00'}";
  const rules::Group group = Examine(Patroni());
  EXPECT_EQ(group.members[1].lag.value().bytes, Bytes{100});
  EXPECT_GT(group.members[1].lag.value().time.value(), 15min);
  EXPECT_FALSE(group.members[2].lag);
  EXPECT_EQ(group.members[2].unfit, "is not streaming from the primary");
}

TEST_F(ProfileTest, CnpgPromotesOnlyASynchronousStandbyWithAReadablePosition) {
  for (const char* pod : {"db-1", "db-2", "db-3"}) AddPod(pod);
  replies["/pg/status"] =
      "{currentLsn: 1/0, replicationInfo: [{applicationName: db-2, state: streaming, syncState: quorum, replayLsn: "
      "1/}, {applicationName: db-3, state: streaming, syncState: async, replayLsn: 1/0}]}";
  const rules::Group group = Examine(Cnpg(),
                                     "spec: {instances: 3, postgresql: {synchronous: {number: 1}}}, status: "
                                     "{currentPrimary: db-1, targetPrimary: db-1}");
  EXPECT_EQ(group.min_healthy.count, 2);
  EXPECT_FALSE(group.members[1].lag);
  EXPECT_EQ(group.members[2].unfit, "is not a synchronous standby");
}

TEST_F(ProfileTest, CnpgSparesAStandbyUnlessItsDurabilityIsRequired) {
  for (const char* pod : {"db-1", "db-2"}) AddPod(pod);
  EXPECT_EQ(MayGo(Cnpg(), "spec: {instances: 2, minSyncReplicas: 1, maxSyncReplicas: 1}"), 1);
  EXPECT_EQ(MayGo(Cnpg(), "spec: {instances: 2, postgresql: {synchronous: {number: 1, dataDurability: preferred}}}"),
            1);
  EXPECT_EQ(MayGo(Cnpg(), "spec: {instances: 2, postgresql: {synchronous: {number: 1}}}"), 0);
}

TEST_F(ProfileTest, WhereCnpgAdjustsItsSynchronousStandbysThePrimarySaysWhetherThereAreAny) {
  for (const char* pod : {"db-1", "db-2", "db-3"}) AddPod(pod);
  const auto unfit = [&](const char* other, int least) {
    replies["/pg/status"] = fmt::format(
        "{{currentLsn: 1/0, replicationInfo: [{{applicationName: db-2, state: streaming, syncState: async, replayLsn: "
        "1/0}}, {{applicationName: db-3, state: streaming, syncState: {}, replayLsn: 1/0}}]}}",
        other);
    return Examine(Cnpg(), fmt::format("spec: {{instances: 3, minSyncReplicas: {}, maxSyncReplicas: 1}}, status: "
                                       "{{currentPrimary: db-1, targetPrimary: db-1}}",
                                       least))
        .members[1]
        .unfit;
  };
  EXPECT_EQ(unfit("quorum", 0), "is not a synchronous standby");
  EXPECT_EQ(unfit("async", 1), std::nullopt);
}

TEST_F(ProfileTest, CnpgsOwnFailoverReplicaClustersAndAMissingClusterAreLeftAlone) {
  AddPod("db-1");
  EXPECT_EQ(Assess(Cnpg(), "status: {currentPrimary: db-1, targetPrimary: pending}").handover.unsettled,
            "the operator is moving the primary");
  EXPECT_THAT(Assess(Cnpg(), "spec: {replica: {primary: other}}").handover.unsupported.value_or(""),
              HasSubstr("replica cluster"));
  EXPECT_EQ(Assess(Cnpg(), "spec: {replica: {primary: db}}").handover.unsupported, std::nullopt);
  EXPECT_THAT(Assess(Cnpg(), "spec: {replica: {source: far}}").handover.unsupported.value_or(""),
              HasSubstr("replica cluster"));
  const rules::Group orphan = Assess(Cnpg());
  EXPECT_THAT(rules::MayDisrupt(orphan, orphan.members[0]).value().message, HasSubstr("Cluster db does not exist"));
}

TEST_F(ProfileTest, AMariaDbReplicaWithAStoppedThreadIsUnhealthyAndMaxScaleIsLeftAlone) {
  for (const char* pod : {"db-0", "db-1", "db-2", "db-metrics-x"}) AddPod(pod);
  const rules::Group group =
      Assess(MariaDb(),
             "spec: {replicas: 3, replication: {enabled: true}, maxScaleRef: {name: m}}, status: "
             "{currentPrimaryPodIndex: 0, replication: {replicas: {db-1: {slaveIORunning: true}}}}");
  ASSERT_EQ(group.members.size(), 3);
  EXPECT_EQ(group.members[1].State(), "is not replicating");
  EXPECT_FALSE(group.members[2].lag);
  EXPECT_THAT(group.handover.unsupported.value_or(""), HasSubstr("MaxScale"));
}

TEST_F(ProfileTest, AReadyMariaDbPodThatWasNeverMadeAReplicaDoesNotStandInForThePrimary) {
  for (const char* pod : {"db-0", "db-1"}) AddPod(pod);
  const rules::Group group =
      Assess(MariaDb(),
             "spec: {replicas: 2, replication: {enabled: true}}, status: "
             "{currentPrimaryPodIndex: 0, replication: {roles: {db-0: Unknown, db-1: Unknown}}}");
  EXPECT_THAT(rules::MayDisrupt(group, group.members[0]).value_or(rules::Refusal()).message,
              HasSubstr("db-1 is not a replica"));
}

TEST_F(ProfileTest, AMariaDbOperatorThatReportsNoLagIsDrainedByReadinessAndNamedAsTooOld) {
  for (const char* pod : {"db-0", "db-1"}) AddPod(pod);
  const rules::Group group = Assess(MariaDb(),
                                    "spec: {replicas: 2, replication: {enabled: true}}, status: "
                                    "{currentPrimaryPodIndex: 0, replicationStatus: {db-0: Master, db-1: Slave}}");
  EXPECT_FALSE(rules::MayDisrupt(group, group.members[0]));
  EXPECT_FALSE(group.members[1].lag);
  EXPECT_THAT(group.handover.lag_problem.value_or(""), HasSubstr("25.10"));
}

TEST_F(ProfileTest, AJobThatRestoresAMariaDbVolumeCountsAsItsMemberAndABackupJobDoesNot) {
  for (const auto& [job, claim] : {std::pair("db-2-pb-init", "storage-db-2"), {"nightly", "storage-db-0"}}) {
    AddPod(fmt::format("{}-x", job), fmt::format("job-name: {}", job));
    auto pod = std::make_shared<kube::Pod>(*facts.pods.back());
    pod->claims = {claim};
    facts.pods.back() = pod;
  }
  const rules::Group group = Assess(MariaDb(), "spec: {replicas: 3, replication: {enabled: true}}");
  ASSERT_EQ(group.members.size(), 1);
  EXPECT_EQ(group.members[0].name, "db-2");
  EXPECT_EQ(group.members[0].State(), "is being set up");
}

TEST_F(ProfileTest, AMariaDbThatFollowsAnotherClusterIsLeftAlone) {
  const std::string spec = "spec: {replication: {enabled: true}, multiCluster: {enabled: true, primary: ";
  EXPECT_THAT(Assess(MariaDb(), spec + "far}}").handover.unsupported.value_or(""), HasSubstr("replica cluster"));
  EXPECT_EQ(Assess(MariaDb(), spec + "db}}").handover.unsupported, std::nullopt);
}

TEST_F(ProfileTest, MongoDbWithoutAMemberMapSparesOneMemberAndHasNoSwitchover) {
  AddMongoDb(5);
  for (const char* object :
       {"spec: {unmanaged: true, replsets: [{name: rs0, size: 5}]}, status: {state: ready}",
        "spec: {replsets: [{name: rs0, size: 5}]}, status: {state: initializing, replsets: {rs0: {status: ready}}}",
        "spec: {replsets: [{name: rs0, size: 5}]}, status: {state: ready, replsets: {rs0: {status: ready, members: "
        "[{name: db-rs0-0}]}}}"}) {
    EXPECT_EQ(MayGo(PerconaMongoDb(), object), 1) << object;
    EXPECT_NE(Assess(PerconaMongoDb(), object).handover.unsupported, std::nullopt) << object;
  }
  facts.pods.pop_back();
  EXPECT_EQ(MayGo(PerconaMongoDb(), "spec: {replsets: [{name: rs0, size: 5}]}"), 0);
}

TEST_F(ProfileTest, MongoDbsExternalVotersNeitherUseUpNorAddToTheOneThatMayGoByReadiness) {
  AddMongoDb(6);
  const std::string object = "spec: {replsets: [{name: rs0, size: 6, externalNodes: [{votes: 1}]}]}";
  EXPECT_EQ(MayGo(PerconaMongoDb(), object), 1);
  replicas = 6;
  EXPECT_EQ(MayGo(PerconaMongoDb(), object), 1);
}

TEST_F(ProfileTest, MongoDbIsNotJudgedByReadinessWhileItsOperatorReportsAnError) {
  AddMongoDb(3);
  const rules::Group group =
      Assess(PerconaMongoDb(), "spec: {replsets: [{name: rs0, size: 3}]}, status: {state: error}");
  EXPECT_THAT(rules::MayDisrupt(group, group.members[0]).value_or(rules::Refusal()).message,
              HasSubstr("status.message"));
}

TEST_F(ProfileTest, AMongoDbArbiterLetsTwoGoOnlyWhileTheOperatorFindsEveryMemberAlive) {
  AddMongoDb(4, true);
  const std::string object =
      "spec: {replsets: [{name: rs0, size: 4, arbiter: {enabled: true, size: 1}}]}, status: {replsets: {rs0: {members: "
      "{db-rs0-0: {stateStr: PRIMARY}, db-rs0-1: {stateStr: SECONDARY}, db-rs0-2: {stateStr: SECONDARY}, db-rs0-3: "
      "{stateStr: SECONDARY}}}}, state: ";
  EXPECT_EQ(MayGo(PerconaMongoDb(), object + "ready}"), 2);
  EXPECT_EQ(MayGo(PerconaMongoDb(), object + "initializing}"), 1);
  const rules::Group group = Assess(PerconaMongoDb(), object + "ready}");
  EXPECT_TRUE(rules::MayLeave(group, rules::Departure::kEviction, std::array{&group.members[1], &group.members[2]}))
      << "two with data";
}

TEST_F(ProfileTest, MongoDbsConfigServersHaveNoArbiterWhateverTheirSpecSays) {
  EXPECT_EQ(Assess(PerconaMongoDb(),
                   "spec: {sharding: {enabled: true, configsvrReplSet: {size: 3, arbiter: {enabled: true, size: 1}}}}")
                .desired_voters,
            3);
}

TEST_F(ProfileTest, MongoDbSparesNoMoreThanItsSevenVotersAllow) {
  for (int i = 0; i < 9; ++i) {
    AddPod(fmt::format("db-rs0-{}", i),
           fmt::format("app.kubernetes.io/replset: rs0, app.kubernetes.io/component: mongod, "
                       "apps.kubernetes.io/pod-index: '{}'",
                       i));
  }
  const rules::Group group = Assess(PerconaMongoDb(), "spec: {replsets: [{name: rs0, size: 9}]}");
  EXPECT_EQ(group.min_healthy.count, 6);
  EXPECT_TRUE(group.members[0].likely_primary);
  EXPECT_EQ(group.members[6].unfit, std::nullopt);
  EXPECT_THAT(group.members[7].unfit.value_or(""), HasSubstr("vote"));
  const rules::Group ambiguous = Assess(
      PerconaMongoDb(), "spec: {replsets: [{name: rs0}], sharding: {enabled: true, configsvrReplSet: {size: 3}}}");
  EXPECT_THAT(ambiguous.unusable.value().message, HasSubstr("spec.replicaSet names one of: rs0, cfg"));
}

}  // namespace
}  // namespace ballast::profiles
