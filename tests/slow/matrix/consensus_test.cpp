#include "common/base/json.h"
#include "common/base/text.h"
#include "tests/slow/matrix/matrix.h"

// None of these has a way to bar a member from an election.
namespace ballast::lab {
namespace {

class Etcd : public MatrixTest {
 protected:
  std::optional<std::string> Etcdctl(int member, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(),
                     {"etcdctl", "--command-timeout=3s", fmt::format("--endpoints={}:2379", Ip(member))});
    return Client(std::move(arguments));
  }
  bool TakesAWrite(int member) override { return Etcdctl(member, {"put", "row", payload}).has_value(); }
  void PrepareForEmpty(int member) override {
    for (const std::string& line : Split(Etcdctl(leader, {"member", "list"}).value(), '\n')) {
      if (line.find(Pod(member)) != std::string::npos)
        Etcdctl(leader, {"member", "remove", Split(line, ',').at(0)}).value();
    }
    Await("etcd to take the member back", [&] {
      return Etcdctl(leader, {"member", "add", Pod(member), fmt::format("--peer-urls=http://{}:2380", Ip(member))})
          .has_value();
    });
    founding = false;
  }

  std::atomic<bool> founding = true;
};

TEST_F(Etcd, Matrix) {
  Launch("etcd", "bitnami/etcd:3.5", [this](int member, const Folder&) {
    return std::vector{fmt::format(R"sh(
exec etcd --name=db-{} --data-dir=data --listen-client-urls=http://$IP:2379 --advertise-client-urls=http://$IP:2379 \
  --listen-peer-urls=http://$IP:2380 --initial-advertise-peer-urls=http://$IP:2380 --initial-cluster={} \
  --initial-cluster-state={} --pre-vote --unsafe-no-fsync --strict-reconfig-check=false)sh",
                                   member, ForEach("db-{1}=http://{0}:2380"), founding ? "new" : "existing")};
  });
  RunMatrix();
}

class ZooKeeper : public MatrixTest {
 protected:
  static constexpr const char* kJava =
      "java -Xmx128m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "
      "/usr/share/java/zookeeper.jar:/usr/share/java/servlet-api.jar";

  bool TakesAWrite(int member) override {
    return Client(Split(fmt::format("{} org.apache.zookeeper.ZooKeeperMain -server {} create -s /row {}", kJava,
                                    Ip(member), payload),
                        ' '),
                  20s)
        .has_value();
  }
  void StartZooKeeper(bool admin_server) {
    shows_peer_links = false;
    Launch("zookeeper", "bitnami/zookeeper:3.9.3", [=, this](int member, const Folder& volume) {
      volume.Write("data/myid", std::to_string(member));
      volume.Write("zoo.cfg",
                   fmt::format("tickTime=2000\ninitLimit=10\nsyncLimit=5\ndataDir=data\nclientPort=2181\n"
                               "clientPortAddress={0}\nadmin.serverAddress={0}\nadmin.enableServer={1}\n{2}\n",
                               Ip(member), admin_server, ForEach("server.{1}={0}:2888:3888", "\n")));
      return std::vector{fmt::format("exec {} org.apache.zookeeper.server.quorum.QuorumPeerMain ./zoo.cfg", kJava)};
    });
  }
};

TEST_F(ZooKeeper, Matrix) {
  StartZooKeeper(true);
  RunMatrix();
}

TEST_F(ZooKeeper, MatrixOnTheClientPortAlone) {
  StartZooKeeper(false);
  RunMatrix();
}

class Consul : public MatrixTest {
 protected:
  bool TakesAWrite(int member) override {
    return Client({"curl", "-fsS", "-X", "PUT", "-d", payload, fmt::format("http://{}:8500/v1/kv/row", Ip(member))}) ==
           "true";
  }
};

TEST_F(Consul, Matrix) {
  shows_peer_links = false;
  Launch("consul", "hashicorp/consul:2.1.0", [this](int member, const Folder& volume) {
    volume.Write("consul.json",
                 fmt::format(R"({{"server": true, "bootstrap_expect": 3, "node_name": "{0}", "bind_addr": "{1}",
                                  "client_addr": "{1}", "data_dir": "data", "retry_join": [{2}], "retry_interval": "1s",
                                  "node_id": "00000000-0000-4000-8000-00000000000{3}", "disable_update_check": true}})",
                             Pod(member), Ip(member), ForEach(R"("{0}")"), member + 1));
    return std::vector{"exec " + Installed("consul", "consul") + " agent -config-file consul.json"};
  });
  RunMatrix();
}

class Vault : public MatrixTest {
 protected:
  std::optional<std::string> Call(int member, const std::string& path, const std::string& body) const {
    return Client({"curl", "-fsS", "--location-trusted", "-H", "X-Vault-Token: " + token, "-d", body,
                   fmt::format("http://{}:8200/v1/{}", Ip(member), path)});
  }
  bool TakesAWrite(int member) override {
    return Call(member, "sys/policies/acl/row", Dump({{"policy", "# " + payload}})).has_value();
  }
  void PrepareForEmpty(int member) override {
    Call(leader, "sys/storage/raft/remove-peer", Dump({{"server_id", Pod(member)}})).value();
  }

  // As under bank-vaults, a second program unseals the server.
  void StartVault() {
    const std::string key_file = TheCluster().Files().Path(ns + ".key");
    Launch("vault", "hashicorp/vault:2.0.4", [=, this](int member, const Folder& volume) {
      volume.Write("vault.json",
                   fmt::format(
                       R"({{"disable_mlock": true, "api_addr": "http://{0}:8200", "cluster_addr": "https://{0}:8201",
             "listener": {{"tcp": {{"address": "{0}:8200", "tls_disable": true}}}},
             "storage": {{"raft": {{"path": "data", "node_id": "{1}", "retry_join": [{2}]}}}}}})",
                       Ip(member), Pod(member), ForEach(R"({{"leader_api_addr": "http://{0}:8200"}})")));
      return std::vector{
          "mkdir -p data\nexec " + Installed("vault", "vault") + " server -config vault.json",
          fmt::format("while sleep 1; do curl -so /dev/null -d @{} http://$IP:8200/v1/sys/unseal || true; done",
                      key_file)};
    });
    std::optional<std::string> keys;
    Await(
        "Vault to be initialised",
        [&] { return (keys = Call(0, "sys/init", R"({"secret_shares": 1, "secret_threshold": 1})")).has_value(); },
        3min);
    const JsonDocument initialised = Must(JsonDocument::Parse(*keys));
    token = initialised["root_token"].Text();
    TheCluster().Files().Write(ns + ".key", Dump({{"key", initialised["keys"].At(0).Text()}}));
    GiveSecret("token: " + token);
  }

  std::string token = "none";
};

TEST_F(Vault, Matrix) {
  shows_peer_links = false;
  StartVault();
  RunMatrix();
}

// Nothing shows this cut while the third server leads. Once it has stepped down, the cut is one from the leader.
TEST_F(Vault, ADrainOfTheLeaderWaitsWhileItsFollowersAreCutFromEachOther) {
  StartVault();
  AwaitWhole("vault");
  leader = Primary();
  hosts->Cut((leader + 1) % size, (leader + 2) % size);
  const std::string node = NodeOf(Pod(leader));
  Patch(kube::kNodes, node, "spec: {unschedulable: true}");
  // Far more often than a drain asks, and for longer than any other fault stays unseen.
  std::optional<MonoTime> moved;
  Await("the leader to step down, and to stay", [&] {
    const Status evicted = Evict(Pod(leader));
    if (evicted) throw std::runtime_error("the one server that reaches both others was evicted");
    if (!moved && Group().switchover.last_switchover) moved = MonoNow();
    return moved && MonoNow() > *moved + seen_within;
  });
  AwaitWrite();

  Hosts::MendNetwork();
  Service drain = StartDrain(node, "db");
  ASSERT_EQ(drain.Wait(4min), 0) << drain.LogTail(3);
  AwaitWrite();
}

class Nats : public MatrixTest {
 protected:
  std::string Request(int member, const std::string& subject, const std::string& body) const {
    const std::string script = TheCluster().Files().Write(
        "nats-request",
        fmt::format("CONNECT {{}}\r\nSUB reply 1\r\nPUB {} reply {}\r\n{}\r\n", subject, body.size(), body));
    return Client({"socat", "-t1", fmt::format("OPEN:{},rdonly!!STDOUT", script),
                   fmt::format("TCP:{}:4222,shut-none", Ip(member))})
        .value_or("");
  }
  bool TakesAWrite(int member) override {
    const std::string reply = Request(member, "orders", payload);
    return reply.find(R"("seq":)") != std::string::npos && reply.find(R"("error")") == std::string::npos;
  }
};

// By default NATS takes minutes to give a silent route up.
TEST_F(Nats, Matrix) {
  Launch("nats", "nats:2-alpine", [this](int member, const Folder& volume) {
    volume.Write(
        "nats.conf",
        fmt::format(
            "server_name: {1}\nlisten: {0}:4222\nhttp: {0}:8222\njetstream {{store_dir: data}}\nping_interval: 1s\n"
            "cluster {{name: lab, listen: {0}:6222, routes: [{2}]}}\n",
            Ip(member), Pod(member), ForEach("nats://{0}:6222")));
    return std::vector<std::string>{"exec nats-server -c nats.conf"};
  });
  AwaitWhole("nats");
  Await("a stream with three copies", [&] {
    Request(0, "$JS.API.STREAM.CREATE.orders", R"({"name":"orders","subjects":["orders"],"num_replicas":3})");
    return TakesAWrite(0);
  });
  RunMatrix();
}

}  // namespace
}  // namespace ballast::lab
