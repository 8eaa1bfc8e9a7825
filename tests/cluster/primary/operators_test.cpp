#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/http/server.h"
#include "tests/cluster/primary/primary_test.h"

// The operators that are driven through their spec, against stand-ins that follow each one's contract.
namespace ballast::lab {
namespace {

constexpr kube::Resource kMariaDbs{"k8s.mariadb.com/v1alpha1", "mariadbs", "MariaDB"};
constexpr kube::Resource kMongos{"psmdb.percona.com/v1", "perconaservermongodbs", "PerconaServerMongoDB"};
constexpr kube::Resource kCrunchy{"postgres-operator.crunchydata.com/v1beta1", "postgresclusters", "PostgresCluster"};
constexpr kube::Resource kZalando{"acid.zalan.do/v1", "postgresqls", "postgresql"};
constexpr const char* kTrigger = "postgres-operator.crunchydata.com/trigger-switchover";

std::string Node(int index) { return fmt::format("{:c}1", 'a' + index % 3); }

std::string Classed(const kube::Resource& kind, const std::string& name, const std::string& spec) {
  return fmt::format(
      "{{apiVersion: {}, kind: {}, metadata: {{name: {}, annotations: {{ballast.dev/scheduling-class: db}}}}, spec: "
      "{{{}}}}}",
      kind.api_version, kind.kind, name, spec);
}

class MariaDbTest : public PrimaryTest {
 protected:
  void SetUp() override {
    Define(kMariaDbs);
    PrimaryTest::SetUp();
    Operate(kMariaDbs, [this](JsonView object) {
      const std::string name = object["metadata"]["name"].String();
      const auto current = object["status"]["currentPrimaryPodIndex"].Int();
      const auto wanted = object["spec"][mode]["primary"]["podIndex"].Int();
      if (current && current != wanted) {
        ++promotions;
        SetStatus(name, static_cast<int>(*wanted));
      } else if (current > 0 && gitops && Group(name).switchover.primary != "db-0") {
        Patch(kMariaDbs, name, fmt::format("spec: {{{}: {{primary: {{podIndex: 0}}}}}}", mode));
      }
    });
  }

  // NAME-0 is on a1, NAME-1 on b1 and NAME-2 on c1.
  void Start(const std::string& name, int primary = 0, int behind = 0) {
    Apply(Classed(kMariaDbs, name,
                  fmt::format("replicas: 3, {}: {{enabled: true, primary: {{podIndex: {}}}}}", mode, primary)));
    for (int i = 0; i < 3; ++i) {
      AddPod(fmt::format("{}-{}", name, i), Node(i),
             "app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: " + name);
    }
    SetStatus(name, primary, behind);
  }

  // `behind` is the lag of NAME-2.
  void SetStatus(const std::string& name, int primary, int behind = 0) const {
    std::string roles;
    std::string replicas;
    for (int i = 0; i < 3; ++i) {
      roles += fmt::format("{}-{}: {}, ", name, i, i == primary ? "Primary" : "Replica");
      replicas += fmt::format("{}-{}: {{slaveIORunning: true, slaveSQLRunning: true, secondsBehindMaster: {}}}, ", name,
                              i, i == 2 ? behind : 0);
    }
    const char* rest = "status: 'True', reason: Fine, message: fine, lastTransitionTime: '2025-01-01T00:00:00Z'";
    Patch(kMariaDbs, name,
          fmt::format("status: {{currentPrimaryPodIndex: {0}, replication: {{roles: {{{1}}}, replicas: {{{2}}}}}, "
                      "conditions: [{{type: Ready, {3}}}, {{type: GaleraReady, {3}}}]}}",
                      primary, roles, replicas, rest),
          "status");
  }

  std::int64_t WantedIndex() const { return Get(kMariaDbs, "db")["spec"][mode]["primary"]["podIndex"].Int().value(); }

  const char* mode = "replication";
  std::atomic<bool> gitops = false;
};

class GaleraTest : public MariaDbTest {
 protected:
  GaleraTest() { mode = "galera"; }
};

TEST_F(MariaDbTest, ASwitchoverWaitsForEveryReplica) {
  WantPrimaryIn("b", kAtOnce);
  Start("db", 0, 900);
  AwaitReason("NoCandidate", "db-1 would have to wait for db-2, which is more than 10s behind");
  EXPECT_EQ(Group().status.min_healthy, 1);
  SetStatus("db", 0);
  AwaitReason("Placed", "db-1 is on b1");
  EXPECT_EQ(promotions, 1);
}

TEST_F(MariaDbTest, P5_AHungSwitchoverIsAbortedUnlessItsTargetWasPromoted) {
  hung = true;
  WantPrimaryIn("b", "enabled: true, minObservationWindow: 0s, timeout: 3s");
  Start("db");
  Await("the request", [&] { return WantedIndex() == 1; });
  Patch(kMariaDbs, "db", "status: {replication: {roles: {db-1: Primary}}}", "status");
  AwaitReason("Stuck", "no safe way to abort");
  EXPECT_EQ(WantedIndex(), 1);
  Patch(kMariaDbs, "db", "status: {replication: {roles: {db-1: Replica}}}", "status");
  AwaitReason("BackingOff", "was taken back");
  EXPECT_EQ(WantedIndex(), 0);
  AwaitEvent("SwitchoverFailed");
  ExpectSwitchovers(1, "mariadb", "Aborted");
}

TEST_F(GaleraTest, P8_BallastStopsWhenGitOpsKeepsRevertingItsSwitchovers) {
  gitops = true;
  WantPrimaryIn("b", kAtOnce);
  Start("db");
  AwaitReason("KeepsBeingUndone", "GitOps");
  AwaitAnotherLook();
  EXPECT_EQ(promotions, 6) << "three there, and three back";
  EXPECT_EQ(Group().status.min_healthy, 2);

  gitops = false;
  Annotate(kube::kReplicaGroups, "db", "ballast.dev/pause-switchover", "true");
  AwaitReason("Paused");
  Annotate(kube::kReplicaGroups, "db", "ballast.dev/pause-switchover", "");
  AwaitReason("Placed", "db-1");
}

TEST_F(GaleraTest, P2_NineOfTwelvePrimariesOnOneNodeSettleAtFourEachInFiveSwitchovers) {
  const auto spread = [&](const std::string& policy) {
    Apply(ClassYaml("db", fmt::format("primary: {{spreadBy: {}, switchoverPolicy: {{{}}}}}", kHostLabel, policy)));
  };
  const auto count = [&](const std::string& reason) {
    int groups = 0;
    Must(Api().List({kube::kReplicaGroups, ns}, [&](JsonView group) {
      groups += group["status"]["conditions"].Find("type", "PrimaryPlaced")["reason"].Text() == reason ? 1 : 0;
    }));
    return groups;
  };
  spread("");
  for (int i = 0; i < 12; ++i) Start(fmt::format("db{}", i), i < 9 ? 0 : 1);
  Await("the report", [&] { return count("ReportOnly") == 9 && count("Placed") == 3; });

  hung = true;
  spread(kAtOnce);
  Await("two at a time", [&] { return count("SwitchingOver") == 2 && count("Queued") == 7; });
  hung = false;
  Await("balance", [&] { return count("Placed") == 12; });
  std::map<std::string, int> primaries;
  for (int i = 0; i < 12; ++i) {
    AwaitAnotherLook(fmt::format("db{}", i));
    ++primaries[Group(fmt::format("db{}", i)).switchover.node];
  }
  EXPECT_EQ(primaries, (std::map<std::string, int>{{"a1", 4}, {"b1", 4}, {"c1", 4}}));
  EXPECT_EQ(promotions, 5);
  ExpectSwitchovers(5, "mariadb", "Succeeded", "Balance");
}

TEST_F(GaleraTest, TheInitJobIsPlacedAsTheFirstPrimaryWhereFewPrimariesAre) {
  scheduler = StartScheduler(TheCluster());
  RegisterWebhooks(TheCluster());
  Apply(ClassYaml("db", fmt::format("primary: {{spreadBy: {}}}", kHostLabel)));
  Start("one", 0);
  Start("other", 2);
  AwaitReason("Placed", "", "one");
  AwaitReason("Placed", "", "other");
  Apply(Classed(kMariaDbs, "db", "replicas: 3, galera: {enabled: true}"));
  Apply(
      "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: storage-db-0}, spec: {accessModes: "
      "[ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n---\n{apiVersion: v1, kind: PersistentVolume, "
      "metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /v}}}");
  Apply(PodYaml("db-init-x", {.app = "db",
                              .labels = "job-name: db-init",
                              .spec = Prefers("a") +
                                      ", volumes: [{name: data, persistentVolumeClaim: {claimName: storage-db-0}}]"}));
  EXPECT_EQ(AwaitNode("db-init-x"), "b1");
}

class MongoDbTest : public PrimaryTest {
 protected:
  // The primary of rs0 is on a1 and that of rs1 on b1. In zone c, rs1 has only members that cannot be elected.
  void SetUp() override {
    Define(kMongos);
    PrimaryTest::SetUp();
    Apply(Classed(kMongos, "db",
                  "image: mongo, replsets: [{name: rs1, size: 3, volumeSpec: {}, arbiter: {enabled: true, size: 1}, "
                  "hidden: {enabled: true, size: 1, volumeSpec: {}}, nonvoting: {enabled: true, size: 1, volumeSpec: "
                  "{}}}, {name: rs0, size: 3, volumeSpec: {}, replsetOverrides: {db-rs0-2: {host: far.example}}}]"));
    for (int i = 0; i < 3; ++i) {
      Add("rs0", std::to_string(i), Node(i), "mongod", i == 0 ? "PRIMARY" : "SECONDARY");
      Add("rs1", std::to_string(i), "b1", "mongod", i == 0 ? "PRIMARY" : "SECONDARY");
    }
    Add("rs1", "arbiter-0", "c1", "arbiter", "ARBITER");
    Add("rs1", "hidden-0", "c1", "hidden", "SECONDARY");
    Add("rs1", "nv-0", "c1", "nonVoting", "SECONDARY");
    Operate(kMongos, [this](JsonView server) {
      if (server["spec"]["replsets"].At(1)["replsetOverrides"]["db-rs0-2"]["priority"].Int() <= 2) return;
      if (server["status"]["replsets"]["rs0"]["members"]["db-rs0-2"]["stateStr"].Text() == "PRIMARY") return;
      ++promotions;
      SetStates("rs0", "db-rs0-0: {stateStr: SECONDARY}, db-rs0-2: {stateStr: PRIMARY}");
    });
  }

  void Add(const std::string& set, const std::string& suffix, const std::string& node, const std::string& component,
           const std::string& state) const {
    const std::string pod = fmt::format("db-{}-{}", set, suffix);
    AddPod(pod, node,
           fmt::format("app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/instance: db, "
                       "app.kubernetes.io/replset: {}, app.kubernetes.io/component: {}",
                       set, component));
    SetStates(set, fmt::format("{}: {{stateStr: {}}}", pod, state));
  }

  void SetStates(const std::string& set, const std::string& members) const {
    Patch(kMongos, "db",
          fmt::format("status: {{state: ready, ready: 9, size: 9, replsets: {{{}: {{status: ready, ready: 3, size: 3, "
                      "members: {{{}}}}}}}}}",
                      set, members),
          "status");
  }

  void AwaitAsItWas() const {
    Await("the override to go", [&] {
      const JsonDocument server = Get(kMongos, "db");
      return server["spec"]["replsets"].At(1)["replsetOverrides"].Dump() == R"({"db-rs0-2":{"host":"far.example"}})" &&
             !server["metadata"]["annotations"]["priority.ballast.dev/rs0"];
    });
  }
};

TEST_F(MongoDbTest, EachReplicaSetIsAGroupAndOurPriorityGoesOnceItHasServed) {
  WantPrimaryIn("c", kAtOnce);
  AwaitReason("Placed", "db-rs0-2 is on c1", "db-rs0");
  AwaitAsItWas();
  EXPECT_EQ(promotions, 1);
  AwaitReason("NoCandidate", "no member that could take over", "db-rs1");
  AwaitHealthy("db-rs1", 5);
  EXPECT_EQ(Group("db-rs1").status.min_healthy, 3);
  EXPECT_EQ(Group("db-rs1").status.members.size(), 6);
}

TEST_F(MongoDbTest, AnElectionThatNeverComesIsCalledOffAndAUsersPreferenceIsLeftAlone) {
  hung = true;
  WantPrimaryIn("c", "enabled: true, minObservationWindow: 0s, timeout: 1s");
  AwaitReason("BackingOff", "was taken back", "db-rs0");
  AwaitAsItWas();
  Must(Api().Patch(Named(kMongos, "db"),
                   R"([{"op":"add","path":"/spec/replsets/1/replsetOverrides/db-rs0-0","value":{"priority":3}}])",
                   kube::PatchType::kJson));
  AwaitReason("Unsupported", "its own preference", "db-rs0");
}

// Pods annotated as Patroni 4 does it, with one listener for the REST API of them all.
class PatroniOperatorTest : public PrimaryTest {
 protected:
  void Start(const std::string& labels, const std::string& scheme) {
    scheme_ = scheme;
    const auto status = [](const http::Request&) {
      return http::JsonResponse(R"({"xlog":{"location":9,"replayed_location":9},"replication":[)"
                                R"({"application_name":"db-i1-0","state":"streaming"}]})");
    };
    const auto switchover = [this](const http::Request& request) {
      EXPECT_EQ(request.body, R"({"candidate":"db-i1-0","leader":"db-i0-0"})");
      SetLeader(1);
      ++promotions;
      return http::TextResponse(200, "Successfully switched over");
    };
    const CertificateFiles& files = TheCluster().ServingCertificate();
    http::Routes routes{{"/patroni", {"GET", status}}};
    if (scheme == "http") routes["/switchover"] = {"POST", switchover};
    server_ =
        Must(http::Server::Start({{"0.0.0.0", 8008},
                                  routes,
                                  scheme == "http" ? nullptr : http::IdentityFromFiles(files.certificate, files.key)}));
    for (int i = 0; i < 3; ++i) AddPod(fmt::format("db-i{}-0", i), Node(i), fmt::format(fmt::runtime(labels), i));
    SetLeader(0);
    WantPrimaryIn("b", kAtOnce);
  }

  void SetLeader(int leader) const {
    for (int i = 0; i < 3; ++i) {
      Annotate(
          kube::kPods, fmt::format("db-i{}-0", i), "status",
          fmt::format(R"({{"version":"4.1.0","state":"running","timeline":{},"api_url":"{}://db:8008/patroni",{}}})",
                      1 + leader, scheme_,
                      i == leader ? R"("role":"primary")" : R"("role":"replica","replication_state":"streaming")"));
    }
  }

 private:
  std::string scheme_;
  std::unique_ptr<http::Server> server_;
};

TEST_F(PatroniOperatorTest, ZalandosClusterIsFoundOnceItsCrdAppears) {
  Define(kZalando);
  Apply(Classed(kZalando, "db", "numberOfInstances: 3"));
  Start("application: spilo, cluster-name: db", "http");
  AwaitReason("Placed", "db-i1-0");
  EXPECT_EQ(promotions, 1);
}

TEST_F(PatroniOperatorTest, CrunchyIsAskedThroughItsObjectWhichIsThenPutBack) {
  Define(kCrunchy);
  Apply(Classed(kCrunchy, "db", "instances: [{replicas: 3}], patroni: {switchover: {enabled: false, type: Failover}}"));
  Operate(kCrunchy, [&](JsonView cluster) {
    const std::string trigger = cluster["metadata"]["annotations"][kTrigger].String();
    if (trigger.empty() || trigger == cluster["status"]["patroni"]["switchover"].Text()) return;
    EXPECT_EQ(cluster["spec"]["patroni"]["switchover"].Dump(),
              R"({"enabled":true,"targetInstance":"db-i1","type":"Switchover"})");
    ++promotions;
    Patch(kCrunchy, "db", fmt::format("status: {{patroni: {{switchover: '{}'}}}}", trigger), "status");
    SetLeader(1);
  });
  Start(
      "postgres-operator.crunchydata.com/cluster: db, postgres-operator.crunchydata.com/data: postgres, "
      "postgres-operator.crunchydata.com/instance: db-i{}",
      "https");
  AwaitReason("Placed", "db-i1-0");
  Await("the request to go", [&] { return !Get(kCrunchy, "db")["metadata"]["annotations"][kTrigger]; });
  EXPECT_EQ(Get(kCrunchy, "db")["spec"]["patroni"]["switchover"].Dump(), R"({"enabled":false,"type":"Failover"})");
  EXPECT_EQ(promotions, 1);
}

}  // namespace
}  // namespace ballast::lab
