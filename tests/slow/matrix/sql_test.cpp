#include "common/base/json.h"
#include "common/base/text.h"
#include "tests/slow/matrix/matrix.h"

namespace ballast::lab {
namespace {

// Both servers take the same client.
class SqlMatrix : public MatrixTest {
 protected:
  std::vector<std::string> SqlCommand(int member, const std::string& statements) const {
    return {"mariadb", "--no-defaults", "-NB", "--connect-timeout=2", "-uroot", "-popen-sesame", "-h" + Ip(member),
            "-e",      statements};
  }
  std::optional<std::string> Sql(int member, const std::string& statements) const {
    return Client(SqlCommand(member, statements));
  }
  void AwaitSql(int member, const std::string& statements) const {
    Await(Pod(member) + " to run " + statements, [&] { return Sql(member, statements).has_value(); }, 2min);
  }
  bool TakesAWrite(int member) override {
    return Sql(member,
               "CREATE DATABASE IF NOT EXISTS shop; CREATE TABLE IF NOT EXISTS shop.t (id INT PRIMARY KEY); "
               "REPLACE INTO shop.t VALUES (-1); DELETE FROM shop.t WHERE id = -1")
        .has_value();
  }
  // As a backup does it: the member goes on receiving, and applies nothing.
  std::optional<Fault> FarBehind() override {
    return Fault{[this](int member) {
                   backup_.emplace(Background(SqlCommand(member, "FLUSH TABLES WITH READ LOCK; DO SLEEP(600)")));
                   Await("the lock", [&] { return !Sleepers(member).empty(); });
                   EXPECT_TRUE(TakesAWrite(leader));
                 },
                 [this](int member) {
                   if (const std::string id = Sleepers(member); !id.empty()) Sql(member, "KILL " + id);
                   backup_.reset();
                 }};
  }
  std::string TlsSettings(const Folder& volume) const {
    const http::KeyPair pair = certificate_->Read();
    return fmt::format("--ssl-ca={} --ssl-cert={} --ssl-key={}", volume.Write("ca.pem", TheCluster().Ca().Pem()),
                       volume.Write("certificate.pem", pair.certificate), volume.Write("key.pem", pair.key));
  }

  std::optional<CertificateFiles> certificate_;

 private:
  std::string Sleepers(int member) const {
    return Sql(member, "SELECT id FROM information_schema.processlist WHERE info = 'DO SLEEP(600)'").value_or("");
  }

  std::optional<Service> backup_;
};

class Galera : public SqlMatrix {
 protected:
  void StartGalera(int members = 3) {
    size = members;
    certificate_ = Certificate();
    const auto recipe = [this](int member, const Folder& volume) {
      volume.Write("init.sql",
                   "CREATE USER IF NOT EXISTS root@'%' IDENTIFIED BY 'open-sesame';\n"
                   "GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;\n");
      // A state transfer fails under root.
      return std::vector{fmt::format(R"sh(
small="--no-defaults --datadir=$HOME/data --innodb-log-file-size=8M --innodb-buffer-pool-size=16M"
chmod a+r *.pem init.sql
install -d -o mysql data
[ -z "$FOUNDER" ] || setpriv --reuid=mysql mariadb-install-db $small --skip-test-db >/dev/null
exec setpriv --reuid=mysql mariadbd $small --bind-address=$IP --socket=$HOME/socket --skip-name-resolve --binlog-format=ROW {2} \
  --innodb-flush-log-at-trx-commit=0 --wsrep-on --wsrep-provider=/usr/lib/galera/libgalera_smm.so \
  --wsrep-cluster-address=gcomm://{0} --wsrep-node-address=$IP --wsrep-node-name=db-{1} \
  --wsrep-node-incoming-address=$IP:3306 --wsrep-sst-receive-address=$IP:444{1} \
  --wsrep-provider-options="gmcast.listen_addr=tcp://$IP:4567;ist.recv_addr=$IP:457{1};gcache.size=8M" \
  ${{FOUNDER:+--wsrep-new-cluster --init-file=$HOME/init.sql}})sh",
                                     ForEach("{0}:4567"), member, TlsSettings(volume))};
    };
    Launch("galera", "bitnami/mariadb-galera:12.0.2", recipe, members);
    Await("the advice to name the password", [&] {
      return AwaitCondition("db", "ProfileConfirmed", "False").find("mariadb-root-password") != std::string::npos;
    });
  }
};

TEST_F(Galera, Matrix) {
  shows_peer_links = false;
  StartGalera();
  GiveSecret("mariadb-root-password: open-sesame");
  RunMatrix();
}

TEST_F(Galera, OverTlsOneOfAPairMayGoOnlyWhileAnArbitratorVotes) {
  StartGalera(2);
  AwaitSql(1,
           "ALTER USER root@'%' IDENTIFIED BY 'open-sesame'; "
           "CREATE USER IF NOT EXISTS monitor IDENTIFIED BY 'only-looks' REQUIRE SSL");
  GiveSecret("monitor: only-looks", true);
  AwaitCondition("db", "ProfileConfirmed", "True");
  AwaitRefused(0, "Reason: Fragile");

  Service arbitrator =
      Background({"env", "-C", TheCluster().Files().Path(), "garbd", "--group=my_wsrep_cluster",
                  "--address=gcomm://" + ForEach("{0}:4567"), "--options=gmcast.listen_addr=tcp://127.0.0.1:4567"});
  AwaitWhole("galera");
  Drain(0, 1);
  AwaitWhole("galera");
  arbitrator.Stop(SIGKILL);
  AwaitRefused(0, "Reason: Fragile");
}

class MySql : public SqlMatrix {
 protected:
  void StartMySql() {
    certificate_ = Certificate();
    const std::string small = Installed("mysql-server", "mysqld") +
                              " --no-defaults --user=root --innodb-redo-log-capacity=8M --innodb-buffer-pool-size=32M "
                              "--innodb-flush-log-at-trx-commit=0 --sync-binlog=0";
    // Setting a server up takes long, so each member gets a copy of one.
    static const std::string kBlank = [&] {
      const std::string users =
          TheCluster().Files().Write("users.sql",
                                     "SET sql_log_bin = 0;\nCREATE USER root@'%' IDENTIFIED BY 'open-sesame';\n"
                                     "GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;\n");
      const std::string folder = TheCluster().Files().Path("blank");
      lab::Run(Split(fmt::format("{} --initialize-insecure --datadir={} --init-file={}", small, folder, users), ' '));
      std::filesystem::remove(folder + "/auto.cnf");
      return folder;
    }();
    std::vector<std::string> seeds(size);
    for (int each = 0; each < size; ++each) seeds[each] = fmt::format("{}:3316{}", Hosts::PeerIp(each), each);
    const auto recipe = [=, this](int member, const Folder& volume) {
      volume.Write("init.sql",
                   "CHANGE REPLICATION SOURCE TO SOURCE_USER = 'root', SOURCE_PASSWORD = 'open-sesame' "
                   "FOR CHANNEL 'group_replication_recovery';\n");
      return std::vector{
          fmt::format(R"sh(
[ -d data ] || {{ rm -rf part; cp -r {1} part; mv part data; }}
exec {0} --datadir=$HOME/data --bind-address=$IP --socket=$HOME/socket --mysqlx=OFF --skip-name-resolve {4} \
  --init-file=$HOME/init.sql --super-read-only=ON \
  --server-id=1{2} --gtid-mode=ON --enforce-gtid-consistency=ON --report-host=$IP --plugin-load-add=group_replication.so \
  --group-replication-group-name=5b0c1c3e-7a11-4a0e-9d55-0c8f3a1e6b42 --group-replication-local-address={5}:3316{2} \
  --group-replication-group-seeds={3} --group-replication-ip-allowlist=192.0.2.0/24,127.0.0.0/8 \
  --group-replication-communication-stack=XCOM --group-replication-recovery-use-ssl=ON \
  --group-replication-recovery-reconnect-interval=2 --group-replication-start-on-boot=OFF)sh",
                      small, kBlank, member, Join(seeds, ","), TlsSettings(volume), Hosts::PeerIp(member)),
          // What an operator does for a member that is out of the group.
          std::string(R"sh(
sql() { mariadb --no-defaults -NB --connect-timeout=2 -uroot -popen-sesame -h$IP -e "$1"; }
until [ -z "$FOUNDER" ] || sql 'SET GLOBAL group_replication_bootstrap_group = ON; START GROUP_REPLICATION;
    SET GLOBAL group_replication_bootstrap_group = OFF'; do sleep 1; done
while sleep 2; do
  case $(sql 'SELECT MEMBER_STATE FROM performance_schema.replication_group_members
      WHERE MEMBER_ID IN (@@server_uuid, "")' || true) in
    OFFLINE | ERROR) sql 'STOP GROUP_REPLICATION; START GROUP_REPLICATION' || true ;;
  esac
done)sh")};
    };
    Launch("mysql", "mysql:9.6", recipe);
  }
  std::optional<Fault> Barred() override {
    return Fault{[this](int member) { AwaitSql(member, "SET GLOBAL group_replication_member_weight = 0"); },
                 [this](int member) { AwaitSql(member, "SET GLOBAL group_replication_member_weight = 50"); }};
  }
};

TEST_F(MySql, Matrix) {
  StartMySql();
  GiveSecret("rootUser: root, rootPassword: open-sesame");
  RunMatrix();
}

TEST_F(MySql, ItLogsInWithAndWithoutTlsAndMovesThePrimaryWithoutLoss) {
  StartMySql();
  AwaitWrite();
  // Nobody else logs in as these, so the servers have not cached their passwords.
  AwaitSql(
      0,
      "CREATE USER operator IDENTIFIED BY 'in-tls' REQUIRE SSL; CREATE USER watcher IDENTIFIED BY 'by-rsa'; "
      "GRANT SELECT ON performance_schema.* TO operator, watcher; GRANT GROUP_REPLICATION_ADMIN ON *.* TO operator");
  GiveSecret("username: watcher, password: by-rsa");
  AwaitWhole("mysql");
  Apply(fmt::format(
      "{{apiVersion: v1, kind: Secret, metadata: {{name: tls}}, stringData: {{operator: in-tls, ca.crt: {}}}}}",
      Dump(TheCluster().Ca().Pem())));
  Annotate(kube::kStatefulSets, "db", "ballast.dev/probe-secret", "tls");
  Await("the group to name that Secret", [&] { return Group().spec.probe.secret_name == "tls"; });
  AwaitWhole("mysql");

  for (const int to : {2, 1}) {
    const int from = Primary();
    const auto write = [&](int row) {
      const std::string insert = fmt::format("INSERT INTO shop.t VALUES ({})", to * 1'000'000 + row);
      return Sql(from, insert) || Sql(to, insert);
    };
    FailsBackWithoutLoss(to, write, [&] {
      std::set<int> rows;
      const std::string query = fmt::format("SELECT id % 1000000 FROM shop.t WHERE id DIV 1000000 = {}", to);
      for (const std::string& row : Split(Sql(to, query).value(), '\n')) rows.insert(std::stoi(row));
      return rows;
    });
    EXPECT_EQ(Sql(to, "SELECT @@super_read_only"), "0");
    Await("the status to follow", [&] { return Primary() == to; });
  }
}

}  // namespace
}  // namespace ballast::lab
