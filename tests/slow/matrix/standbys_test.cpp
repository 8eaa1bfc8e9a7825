#include "tests/lab/patroni.h"
#include "tests/slow/matrix/matrix.h"
#include "tests/slow/servers/mongodb_driver.h"

namespace ballast::lab {
namespace {

class Sentinel : public MatrixTest {
 protected:
  std::optional<std::string> Cli(int member, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"redis-cli", "-e", "-h", Ip(member)});
    return Client(std::move(arguments), 3s);
  }
  // As a client does: on the server that this member's sentinel names.
  bool TakesAWrite(int member) override {
    const std::string address =
        Cli(member, {"-p", "26379", "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"}).value_or("");
    return !address.empty() && Cli(member, {"-h", address.substr(0, address.find('\n')), "SET", "a", "b"}) == "OK";
  }
  std::optional<Fault> FarBehind() override {
    return Fault{[this](int member) {
                   // A write pause also stops it from applying its primary's stream.
                   Cli(member, {"CLIENT", "PAUSE", "600000", "WRITE"}).value();
                   Cli(leader, {"EVAL", "redis.call('SET', 'a', string.rep('x', 2^25))", "0"}).value();
                 },
                 [this](int member) { Cli(member, {"CLIENT", "UNPAUSE"}); }};
  }
  std::optional<Fault> Barred() override {
    const auto set = [this](const char* priority) {
      return [=, this](int member) {
        Await("the priority", [&] { return Cli(member, {"CONFIG", "SET", "replica-priority", priority}) == "OK"; });
      };
    };
    return Fault{set("0"), set("100")};
  }
};

// As Bitnami's chart does, a pod that starts asks its peers' sentinels whom to follow.
TEST_F(Sentinel, Matrix) {
  Launch("valkey", "bitnami/redis:7.0", [this](int member, const Folder&) {
    const std::string find_primary = fmt::format(R"sh(
mkdir -p data
primary={0}
for peer in {1}; do
  [ $peer != $IP ] || continue
  named=$(timeout 2 redis-cli -h $peer -p 26379 SENTINEL GET-MASTER-ADDR-BY-NAME main | head -n 1)
  primary=${{named:-$primary}}
done
)sh",
                                                 Ip(0), ForEach("{0}", " "));
    return std::vector{find_primary + R"sh(
[ $primary = $IP ] || follow="--replicaof $primary 6379"
exec redis-server --bind $IP --bind-source-addr $IP --dir data --protected-mode no --repl-diskless-sync-delay 0 $follow)sh",
                       find_primary + fmt::format(R"sh(
cat >sentinel.conf <<END
bind $IP
bind-source-addr $IP
port 26379
sentinel myid {:040}
sentinel announce-ip $IP
sentinel monitor main $primary 6379 2
sentinel down-after-milliseconds main 5000
sentinel failover-timeout main 10000
END
exec redis-server sentinel.conf --sentinel)sh",
                                                  member + 1)};
  });
  RunMatrix();
}

class Patroni : public MatrixTest {
 protected:
  std::optional<std::string> Sql(int member, const std::string& statement) const {
    return Client({"/usr/lib/postgresql/15/bin/psql", "-XqAt", "-c", statement,
                   "user=postgres connect_timeout=2 sslmode=disable host=" + Ip(member)},
                  30s);
  }
  bool TakesAWrite(int member) override {
    return Sql(member, "create table if not exists rows (id int); insert into rows values (1)").has_value();
  }
  // Its receiver hangs, so the log does not even arrive.
  std::optional<Fault> FarBehind() override {
    return Fault{[this](int member) {
                   receiver_ = std::stoi(Sql(member, "select pid from pg_stat_wal_receiver").value());
                   kill(receiver_, SIGSTOP);
                   Sql(leader, "insert into rows select generate_series(1, 100000)").value();
                 },
                 [this](int) { kill(receiver_, SIGCONT); }};
  }
  std::optional<Fault> Barred() override {
    const auto tag = [this](bool barred) {
      return [=, this](int member) {
        barred_ = barred ? member : -1;
        Configure(member, *volumes_.at(member));
        Await("Patroni to take the tag", [&] {
          Client({"curl", "-sX", "POST", fmt::format("http://{}:8008/reload", Ip(member))});
          const auto status = Client({"curl", "-s", fmt::format("http://{}:8008/patroni", Ip(member))});
          return status && (status->find("nofailover") != std::string::npos) == barred;
        });
      };
    };
    return Fault{tag(true), tag(false)};
  }

  void Configure(int member, const Folder& volume) {
    volumes_.at(member) = &volume;
    const std::string kubeconfig = volume.Write("kubeconfig", PatroniKubeconfig());
    SimulatedPod pod{{ns, Pod(member)}};
    pod.ip = Ip(member);
    const std::string settings = volume.Write(
        "patroni.yaml",
        PatroniYaml(pod, {.data_folder = volume.Path("data"),
                          .dcs = "loop_wait: 2, postgresql: {use_pg_rewind: true, parameters: {wal_keep_size: 512MB}}",
                          .tags = fmt::format("nofailover: {}", barred_ == member)}));
    for (const std::string& file : {kubeconfig, settings})
      std::filesystem::permissions(file, std::filesystem::perms::others_read, std::filesystem::perm_options::add);
  }

 private:
  pid_t receiver_ = 0;
  std::atomic<int> barred_ = -1;
  std::array<std::atomic<const Folder*>, 2> volumes_{};
};

// A pair, as most are: the primary's only successor is the member with the fault.
TEST_F(Patroni, Matrix) {
  labels = "application: patroni, cluster-name: db";
  const auto recipe = [this](int member, const Folder& volume) {
    Configure(member, volume);
    return std::vector<std::string>{
        "KUBECONFIG=$HOME/kubeconfig PYTHONWARNINGS=ignore exec setpriv --reuid=postgres patroni patroni.yaml"};
  };
  Launch("patroni", "spilo-15", recipe, 2);
  RunMatrix();
}

class MongoDb : public MatrixTest {
 protected:
  std::optional<JsonDocument> Tell(int member, const char* database, const std::string& command) const {
    return Driver(fmt::format("mongodb://{}/?directConnection=true&connectTimeoutMS=2000&socketTimeoutMS=5000",
                              Ip(member)))
        .Run(database, command);
  }
  bool TakesAWrite(int member) override {
    return Tell(member, "shop",
                R"({"insert": "rows", "documents": [{}], "writeConcern": {"w": "majority", "wtimeout": 3000}})")
        .has_value();
  }
  std::optional<Fault> FarBehind() override {
    return Fault{
        [this](int member) {
          Tell(member, "admin", R"({"fsync": 1, "lock": true})").value();
          const auto last_write = [this](int of) {
            return ParseTime(Tell(of, "admin", R"({"hello": 1})").value()["lastWrite"]["lastWriteDate"]["$date"].Text())
                .value();
          };
          Await("it to fall behind",
                [&] { return TakesAWrite(leader) && last_write(leader) > last_write(member) + 11s; });
        },
        [this](int member) { Tell(member, "admin", R"({"fsyncUnlock": 1})"); }};
  }
  std::optional<Fault> Barred() override {
    const auto freeze = [this](int seconds) {
      return [=, this](int member) { Tell(member, "admin", fmt::format(R"({{"replSetFreeze": {}}})", seconds)); };
    };
    return Fault{freeze(600), freeze(0)};
  }
};

TEST_F(MongoDb, Matrix) {
  Launch("mongodb", "bitnami/mongodb:8.0", [](int, const Folder&) {
    return std::vector{"mkdir -p data\nexec " + Installed("mongodb", "mongod") +
                       " --replSet=rs0 --bind_ip=$IP --nounixsocket --dbpath=data --wiredTigerCacheSizeGB=0.25"
                       " --setParameter=shutdownTimeoutMillisForSignaledShutdown=100"};
  });
  const std::string config = fmt::format(R"({{"replSetInitiate": {{"_id": "rs0", "members": [{}]}}}})",
                                         ForEach(R"({{"_id": {1}, "host": "{0}:27017"}})"));
  Await("the replica set", [&] { return Tell(0, "admin", config).has_value(); }, 2min);
  RunMatrix();
}

}  // namespace
}  // namespace ballast::lab
